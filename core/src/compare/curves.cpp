#include "compare/curves.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace runbench::comparison {
namespace {

/// What it takes to tell any two float32 values apart.
constexpr int kFloat32Digits = 9;
/// Lets a base of 0 pass at all, and a change of exactly the margin despite binary rounding.
constexpr double kSmallestTolerance = 1e-12;

int digits_at(const Curve& curve, std::size_t i) {
  return i < curve.digits.size() ? curve.digits[i] : 0;
}

bool has_steps(const Curve& curve) {
  return !curve.steps.empty() && curve.steps.size() == curve.values.size();
}

/// How far printing may have moved the value: half a unit in its last place.
double rounding_at(const Curve& curve, std::size_t i) {
  const double size = std::abs(curve.values[i]);
  if (digits_at(curve, i) == 0 || size == 0 || !std::isfinite(size)) return 0;
  return 0.5 * std::pow(10.0, std::floor(std::log10(size)) + 1 - digits_at(curve, i)) * (1 + 1e-6);
}

double tolerance_at(const Curve& base, const Curve& candidate, std::size_t i, double margin) {
  if (margin == 0) return std::max(rounding_at(base, i), rounding_at(candidate, i));
  return std::max(margin * std::abs(base.values[i]) * (1 + kSmallestTolerance), kSmallestTolerance);
}

std::string precision_caveat(const Curve& base, const Curve& candidate) {
  int fewest = kFloat32Digits;
  for (const Curve* curve : {&base, &candidate}) {
    for (const int digits : curve->digits) fewest = digits > 0 ? std::min(fewest, digits) : fewest;
  }
  if (fewest == kFloat32Digits) return {};
  return fmt::format("it is exact only to the {} digits that were printed, and float32 needs {}",
                     fewest, kFloat32Digits);
}

/// Against a series without steps, the other can at least be expected to have left none out.
std::size_t evenly_spaced_points(const Curve& curve) {
  for (std::size_t i = 2; i < curve.steps.size(); ++i) {
    if (curve.steps[i] - curve.steps[i - 1] != curve.steps[1] - curve.steps[0]) return i;
  }
  return curve.values.size();
}

/// How far a value moved in a direction that counts.
double harm_of(double rise, const Gate& gate, std::optional<Better> better) {
  if (!std::isfinite(rise)) return HUGE_VAL;
  if (gate.two_sided || gate.margin == 0 || !better) return std::abs(rise);
  return better == Better::lower ? rise : -rise;
}

/// How many leading points pair up.
std::size_t aligned_points(const Curve& base, const Curve& candidate, std::string& misalignment) {
  const std::size_t shared = std::min(base.values.size(), candidate.values.size());
  for (std::size_t i = 0; i < shared && has_steps(base) && has_steps(candidate); ++i) {
    if (base.steps[i] == candidate.steps[i]) continue;
    misalignment = fmt::format("the series has step {} where the base has step {}",
                               candidate.steps[i], base.steps[i]);
    return i;
  }
  if (const std::size_t even = evenly_spaced_points(candidate); !has_steps(base) && even < shared) {
    misalignment = fmt::format("the series jumps from step {} to step {}",
                               candidate.steps[even - 1], candidate.steps[even]);
    return even;
  }
  if (base.values.size() != candidate.values.size()) {
    misalignment = fmt::format("the series has {} values, and the base {}", candidate.values.size(),
                               base.values.size());
  }
  return shared;
}

}  // namespace

CurveFindings compare_curves(const Curve& base, const Curve& candidate, const Gate& gate,
                             std::optional<Better> better, const StepNoise& noise) {
  CurveFindings findings{.caveat = gate.margin == 0 ? precision_caveat(base, candidate) : ""};
  const Curve& numbered = has_steps(candidate) ? candidate : base;
  const std::size_t count = aligned_points(base, candidate, findings.misalignment);
  double furthest = -1;
  for (std::size_t i = noise.from; i < count; ++i) {
    const double before = base.values[i];
    const double after = candidate.values[i];
    const double deviation = noise.deviations.empty() ? 0 : noise.deviations[i];
    if ((before == after && deviation == 0) || (std::isnan(before) && std::isnan(after))) continue;
    const double harm = harm_of(after - before, gate, better) + noise.doubt * deviation;
    const double allowed = std::max(
        {gate.slack, tolerance_at(base, candidate, i, gate.margin), noise.least * deviation});
    if (std::isfinite(harm) && harm <= allowed) continue;

    const StepDifference difference{
        has_steps(numbered) ? numbered.steps[i] : static_cast<std::int64_t>(i) + 1, before, after};
    const double relative = std::isfinite(harm) ? harm / std::abs(before) : harm;
    findings.places.push_back(i);
    if (!findings.first) findings.first = difference;
    if (relative > furthest) findings.worst = difference;
    furthest = std::max(furthest, relative);
  }
  return findings;
}

}  // namespace runbench::comparison
