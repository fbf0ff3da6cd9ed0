#include "compare/gates/curves.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compare/statistics/inference.hpp"
#include "compare/statistics/noise.hpp"

namespace runbench::comparison {
namespace {

/// This many significant digits tell any two float32 values apart.
constexpr int kFloat32Digits = 9;
/// This lets a base of 0 pass, and also a change of exactly the margin after binary rounding.
constexpr double kSmallestTolerance = 1e-12;

int digits_at(const Curve& curve, std::size_t i) {
  return i < curve.digits.size() ? curve.digits[i] : 0;
}

bool has_steps(const Curve& curve) {
  return !curve.steps.empty() && curve.steps.size() == curve.values.size();
}

/// Returns the most that printing can have changed the value: half a unit in its last place.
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

/// Returns how many leading points have evenly spaced steps. If the base has no step numbers, this
/// is the only way to notice that the new series skipped a step.
std::size_t evenly_spaced_points(const Curve& curve) {
  for (std::size_t i = 2; i < curve.steps.size(); ++i) {
    if (curve.steps[i] - curve.steps[i - 1] != curve.steps[1] - curve.steps[0]) return i;
  }
  return curve.values.size();
}

/// Returns by how much the value got worse, or a negative number if it improved.
double worsening_of(double rise, const Gate& gate, std::optional<Better> better) {
  if (!std::isfinite(rise)) return HUGE_VAL;
  if (gate.two_sided || gate.margin == 0 || !better) return std::abs(rise);
  return better == Better::lower ? rise : -rise;
}

/// Returns how many leading points have the same steps on both sides.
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

/// Returns the standard deviation relative to the values, summed over all steps.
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

/// Rounds the means to 7 digits, for display.
std::optional<StepDifference> rounded(std::optional<StepDifference> step) {
  if (!step) return step;
  for (double* value : {&step->base, &step->candidate})
    *value = Value(fmt::format("{:.7g}", *value)).number();
  return step;
}

/// Returns the index at which two noisy series diverge. The first point that passes the corrected
/// test, `significant`, may come much later than that. The `likely` points pass the uncorrected
/// test, as up to 10% of all points do by chance. The series diverge at the earlier likely point
/// from which the likely points most exceed a third of all points.
std::size_t divergence_index(const std::vector<std::size_t>& likely, std::size_t significant) {
  constexpr double kDensity = 1.0 / 3;
  std::size_t divergence = significant;
  double most = 0;
  for (auto point = likely.begin(), end = std::ranges::lower_bound(likely, significant);
       point != end; ++point) {
    const double surplus =
        static_cast<double>(end - point) - kDensity * static_cast<double>(significant - *point);
    if (surplus <= most) continue;
    most = surplus;
    divergence = *point;
  }
  return divergence;
}

/// If the runs of each pair share a seed, their differences vary far less than the runs do. They
/// then give the noise.
void use_noise_of_pairs_if_lower(const RepeatedCurves& runs, MeanCurves& means) {
  MeanCurves paired = means;
  paired.dof = static_cast<double>(runs.base.size()) - 1;
  for (std::size_t i = 0; i < means.deviations.size(); ++i) {
    const double rise = means.candidate.values[i] - means.base.values[i];
    double squares = 0;
    for (std::size_t run = 0; run < runs.base.size(); ++run)
      squares += std::pow(runs.candidate[run]->values[i] - runs.base[run]->values[i] - rise, 2) / 2;
    paired.deviations[i] = std::isfinite(squares) ? std::sqrt(squares / paired.dof) : 0;
  }
  constexpr double kClearlyLower = 0.1;
  if (overall_noise(paired) < kClearlyLower * overall_noise(means)) means = std::move(paired);
}

std::vector<double> late_means(const std::vector<const Curve*>& runs) {
  std::vector<double> means;
  for (const Curve* run : runs) {
    const auto late = std::span(run->values).subspan(run->values.size() / 2);
    means.push_back(std::accumulate(late.begin(), late.end(), 0.0) /
                    static_cast<double>(late.size()));
  }
  return means;
}

/// Single steps of a training with random batches may be too noisy for any number of runs, while
/// the mean of the second half of its steps is not.
void judge_late_means(MetricChange& change, const RepeatedCurves& runs, const Gate& gate,
                      std::optional<Better> better, double alpha) {
  const std::vector<double> base = late_means(runs.base);
  const std::vector<double> candidate = late_means(runs.candidate);
  const auto count = static_cast<double>(base.size());
  const double before = std::accumulate(base.begin(), base.end(), 0.0) / count;
  const double after = std::accumulate(candidate.begin(), candidate.end(), 0.0) / count;
  const std::optional<Noise> noise = paired_noise(base, candidate);
  if (!noise || noise->sd == 0 || !std::isnormal(after / before) || after / before < 0) return;

  change.base = before;
  change.candidate = after;
  change.change = after / before - 1;
  change.margin = std::max(gate.margin, gate.slack / std::abs(before));
  change.first_difference = change.worst_difference = std::nullopt;
  change.note = "single steps are too noisy, so this is the mean of the second half of the steps";
  judge_with_noise(change, gate.two_sided ? std::nullopt : better, *noise, alpha);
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
    const double worsening =
        worsening_of(after - before, gate, better) + noise.allowance * deviation;
    const double allowed = std::max(
        {gate.slack, tolerance_at(base, candidate, i, gate.margin), noise.threshold * deviation});
    if (std::isfinite(worsening) && worsening <= allowed) continue;

    const StepDifference difference{
        has_steps(numbered) ? numbered.steps[i] : static_cast<std::int64_t>(i) + 1, before, after};
    const double relative = std::isfinite(worsening) ? worsening / std::abs(before) : worsening;
    findings.indices.push_back(i);
    if (!findings.first) findings.first = difference;
    if (relative > furthest) findings.worst = difference;
    furthest = std::max(furthest, relative);
  }
  return findings;
}

void judge_curves_with_noise(MetricChange& change, const RepeatedCurves& runs, const Gate& gate,
                             std::optional<Better> better, double alpha) {
  if (runs.base.size() + runs.candidate.size() < 3) return;
  if (gate.margin == 0 && repeats_exactly(runs.base)) return;
  MeanCurves means = means_of(runs);
  change.noise = overall_noise(means);
  if (change.noise == 0.0) {
    if (change.verdict == Verdict::same &&
        !repeats_exactly({runs.base.front(), runs.candidate.front()}))
      change.note = "each side repeats exactly, and the two differ, though within the margin";
    return;
  }

  if (runs.is_paired) use_noise_of_pairs_if_lower(runs, means);

  // `scale` converts a run's standard deviation to the standard error of the difference in means.
  const auto judge_at = [&](double scale, double dof) -> std::pair<Verdict, CurveFindings> {
    const auto find = [&](const StepNoise& noise) {
      return compare_curves(means.base, means.candidate, gate, better, noise);
    };
    const double step_alpha = alpha / 2 / static_cast<double>(means.deviations.size());
    const double one_sided_bound = scale * t_quantile(kAlpha, dof);
    const CurveFindings significant = find({means.deviations, scale * t_quantile(step_alpha, dof)});
    if (significant.first) {
      const std::size_t from = divergence_index(find({means.deviations, one_sided_bound}).indices,
                                                significant.indices.front());
      return {Verdict::worse,
              find({.deviations = means.deviations, .threshold = one_sided_bound, .from = from})};
    }
    const CurveFindings possible = find({means.deviations, 0, one_sided_bound});
    return {possible.first ? Verdict::unsure : Verdict::same, possible};
  };
  const auto [verdict, found] =
      judge_at(std::sqrt(1.0 / change.base_runs + 1.0 / change.candidate_runs), means.dof);
  change.verdict = verdict;
  change.first_difference = rounded(found.first);
  change.worst_difference = rounded(found.worst);
  if (gate.margin == 0) {
    change.note =
        verdict == Verdict::same ? "" : "the base's own runs differ, so it cannot be exact";
    return;
  }
  change.note.clear();
  if (verdict != Verdict::unsure) return;
  if (runs.is_paired && gate.automatic) return judge_late_means(change, runs, gate, better, alpha);
  change.runs_to_settle =
      fewest_runs(std::min(change.base_runs, change.candidate_runs), [&](int more) {
        return judge_at(std::sqrt(2.0 / more), 2.0 * more - 2).first != Verdict::unsure;
      });
}

}  // namespace runbench::comparison
