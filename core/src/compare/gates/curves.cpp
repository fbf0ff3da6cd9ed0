#include "compare/gates/curves.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compare/statistics/distributions.hpp"
#include "compare/statistics/inference.hpp"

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

/// The mean series of each side, and the standard deviation of one run at each step.
struct MeanCurves {
  Curve base;
  Curve candidate;
  std::vector<double> deviations;
  double dof = 0;
};

Curve mean_curve(const std::vector<const Curve*>& runs) {
  Curve mean = *runs.front();
  for (std::size_t run = 1; run < runs.size(); ++run) {
    for (std::size_t i = 0; i < mean.values.size(); ++i) {
      if (const double value = runs[run]->values[i]; value != mean.values[i])
        mean.values[i] += (value - mean.values[i]) / static_cast<double>(run + 1);
    }
  }
  return mean;
}

double squares_at(const std::vector<const Curve*>& runs, const Curve& mean, std::size_t i) {
  double sum = 0;
  for (const Curve* run : runs) sum += std::pow(run->values[i] - mean.values[i], 2);
  return std::isfinite(sum) ? sum : 0;
}

MeanCurves means_of(const RepeatedCurves& runs) {
  MeanCurves means{.base = mean_curve(runs.base),
                   .candidate = mean_curve(runs.candidate),
                   .dof = static_cast<double>(runs.base.size() + runs.candidate.size()) - 2};
  for (std::size_t i = 0; i < means.base.values.size(); ++i) {
    const double squares =
        squares_at(runs.base, means.base, i) + squares_at(runs.candidate, means.candidate, i);
    means.deviations.push_back(std::sqrt(squares / means.dof));
  }
  return means;
}

/// The deviations against the size of the series, over all steps.
double overall_noise(const MeanCurves& means) {
  double deviations = 0;
  double sizes = 0;
  for (std::size_t i = 0; i < means.deviations.size(); ++i) {
    if (!std::isfinite(means.base.values[i])) continue;
    deviations += means.deviations[i];
    sizes += std::max(std::abs(means.base.values[i]), means.deviations[i]);
  }
  return deviations == 0 ? 0 : deviations / sizes;
}

/// A mean has more digits than are worth reading.
std::optional<StepDifference> rounded(std::optional<StepDifference> step) {
  if (!step) return step;
  for (double* value : {&step->base, &step->candidate})
    *value = Value(fmt::format("{:.7g}", *value)).number();
  return step;
}

/// The first certain place can lie well after the series part, while chance alone makes up to one
/// place in ten look likely. They part where likely places begin to come much thicker than that.
std::size_t parting_place(const std::vector<std::size_t>& likely, std::size_t certain) {
  constexpr double kThick = 1.0 / 3;
  std::size_t parting = certain;
  double most = 0;
  for (auto place = likely.begin(), end = std::ranges::lower_bound(likely, certain); place != end;
       ++place) {
    const double surplus =
        static_cast<double>(end - place) - kThick * static_cast<double>(certain - *place);
    if (surplus <= most) continue;
    most = surplus;
    parting = *place;
  }
  return parting;
}

bool repeats_exactly(const std::vector<const Curve*>& runs) {
  return std::ranges::none_of(runs, [&](const Curve* run) {
    return compare_curves(*runs.front(), *run, {.margin = 0}, {}).first.has_value();
  });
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

void weigh_curves(MetricChange& change, const RepeatedCurves& runs, const Gate& gate,
                  std::optional<Better> better, double risk) {
  if (runs.base.size() + runs.candidate.size() < 3) return;
  if (gate.margin == 0 && repeats_exactly(runs.base)) return;
  const MeanCurves means = means_of(runs);
  change.noise = overall_noise(means);
  if (change.noise == 0.0) {
    if (change.verdict == Verdict::same &&
        !repeats_exactly({runs.base.front(), runs.candidate.front()}))
      change.note = "each side repeats exactly, and the two differ, though within the margin";
    return;
  }

  // `scale` turns the deviation of a run into the error of the difference between the means.
  const auto judge_at = [&](double scale, double dof) -> std::pair<Verdict, CurveFindings> {
    const auto find = [&](const StepNoise& noise) {
      return compare_curves(means.base, means.candidate, gate, better, noise);
    };
    const double step_risk = risk / 2 / static_cast<double>(means.deviations.size());
    const double reach = scale * t_quantile(kRisk, dof);
    const CurveFindings certain = find({means.deviations, scale * t_quantile(step_risk, dof)});
    if (certain.first) {
      const std::size_t from =
          parting_place(find({means.deviations, reach}).places, certain.places.front());
      return {Verdict::worse, find({.deviations = means.deviations, .least = reach, .from = from})};
    }
    const CurveFindings possible = find({means.deviations, 0, reach});
    return {possible.first ? Verdict::unsure : Verdict::same, possible};
  };
  const auto [verdict, found] =
      judge_at(std::sqrt(1.0 / change.base_runs + 1.0 / change.candidate_runs), means.dof);
  change.verdict = verdict;
  change.first_difference = rounded(found.first);
  change.worst_difference = rounded(found.worst);
  change.note = gate.margin == 0 ? "the base's own runs differ, so it cannot be exact" : "";
  if (verdict != Verdict::unsure || gate.margin == 0) return;
  change.runs_to_settle =
      fewest_runs(std::min(change.base_runs, change.candidate_runs), [&](int more) {
        return judge_at(std::sqrt(2.0 / more), 2.0 * more - 2).first != Verdict::unsure;
      });
}

}  // namespace runbench::comparison
