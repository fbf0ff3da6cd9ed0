#include "compare/statistics/inference.hpp"

#include <algorithm>
#include <cmath>

#include "compare/statistics/distributions.hpp"

namespace runbench::comparison {
namespace {

constexpr int kMostRunsAdvised = 1000;

/// An estimate of the logarithm of the ratio of the two means, with its standard error.
struct Estimate {
  double log_ratio = 0;
  double error = 0;
  double dof = 0;

  double change_at(double errors) const { return std::expm1(log_ratio + errors * error); }
  bool differs_from_zero(double alpha) const {
    return 2 * t_tail(std::abs(log_ratio) / error, dof) < alpha;
  }
};

/// The directions of change that are regressions, and the margin that they may not exceed.
struct Limits {
  double margin = 0;
  bool rise_is_regression = true;
  bool fall_is_regression = true;

  bool is_regression(double change) const {
    return change > 0 ? rise_is_regression : fall_is_regression;
  }
  bool is_exceeded_by(double change) const {
    return is_regression(change) && std::abs(change) > margin;
  }
};

/// `worse` and `better` need a significant change beyond the margin. `same` needs a one-sided 95%
/// bound on the regression that lies within the margin.
Verdict verdict_of(const Estimate& estimate, const Limits& limits, double alpha) {
  const double change = estimate.change_at(0);
  if (std::abs(change) > limits.margin && estimate.differs_from_zero(alpha))
    return limits.is_regression(change) ? Verdict::worse : Verdict::better;
  const double t = t_quantile(kAlpha, estimate.dof);
  const bool may_exceed =
      limits.is_exceeded_by(estimate.change_at(-t)) || limits.is_exceeded_by(estimate.change_at(t));
  return may_exceed ? Verdict::unsure : Verdict::same;
}

/// Estimates how many runs a side would give a verdict. It assumes that more runs confirm a change
/// whose 95% interval excludes zero, and otherwise show no change.
std::optional<int> runs_to_settle(const Estimate& now, int runs, const Noise& noise,
                                  const Limits& limits, double alpha) {
  const bool persists = now.differs_from_zero(kAlpha);
  return fewest_runs(runs, [&](int more) {
    const Estimate projected{persists ? now.log_ratio : now.log_ratio * runs / more,
                             std::sqrt(2 * noise.variance_of_mean(more)), now.dof + more - runs};
    return verdict_of(projected, limits, alpha) != Verdict::unsure;
  });
}

}  // namespace

bool is_clear_regression(const MetricChange& change) {
  return change.large && change.noise &&
         std::abs(change.change.value_or(0)) > kClearOfNoise * *change.noise;
}

void judge_with_noise(MetricChange& change, std::optional<Better> direction, const Noise& noise,
                      double alpha) {
  if (!change.base || !change.change || !std::isfinite(*change.change) || *change.change <= -1 ||
      *change.base == 0)
    return;
  change.noise = noise.sd;
  change.interval = std::array{*change.change, *change.change};
  if (noise.sd == 0) return;

  // A negative figure falls as its ratio rises.
  const Better worse_if_it_rises = *change.base > 0 ? Better::lower : Better::higher;
  const Limits limits{change.margin, !direction || direction == worse_if_it_rises,
                      direction != worse_if_it_rises};
  const Estimate estimate{std::log1p(*change.change),
                          std::sqrt(noise.variance_of_mean(change.base_runs) +
                                    noise.variance_of_mean(change.candidate_runs)),
                          noise.dof};
  const double t = t_quantile(kAlpha / 2, estimate.dof);
  change.interval = std::array{estimate.change_at(-t), estimate.change_at(t)};
  change.verdict =
      is_clear_regression(change) ? Verdict::worse : verdict_of(estimate, limits, alpha);
  if (change.verdict == Verdict::unsure) {
    change.runs_to_settle = runs_to_settle(
        estimate, std::min(change.base_runs, change.candidate_runs), noise, limits, alpha);
  }
}

bool may_be_better(const MetricChange& change) {
  return change.verdict == Verdict::same && change.change && change.interval &&
         change.noise != 0.0 && std::abs(*change.change) > change.margin &&
         change.interval->front() * change.interval->back() > 0;
}

std::optional<int> fewest_runs(int runs, const std::function<bool(int)>& enough) {
  int lower = runs;
  int upper = runs + 1;
  while (!enough(upper)) {
    if (upper >= kMostRunsAdvised) return std::nullopt;
    lower = upper;
    upper = std::min(2 * upper, kMostRunsAdvised);
  }
  while (upper - lower > 1) {
    const int middle = (lower + upper) / 2;
    (enough(middle) ? upper : lower) = middle;
  }
  return upper;
}

}  // namespace runbench::comparison
