#include "compare/statistics/inference.hpp"

#include <algorithm>
#include <cmath>

#include "compare/statistics/distributions.hpp"

namespace runbench::comparison {
namespace {

constexpr int kMostRunsAdvised = 1000;

/// Of the logarithm of the ratio of the two means.
struct Estimate {
  double log_ratio = 0;
  double error = 0;
  double dof = 0;

  double change_at(double errors) const { return std::expm1(log_ratio + errors * error); }
  bool differs_from_zero(double risk) const {
    return 2 * t_tail(std::abs(log_ratio) / error, dof) < risk;
  }
};

/// Which moves of the ratio are losses, and how large one may be.
struct Limits {
  double margin = 0;
  bool minds_a_rise = true;
  bool minds_a_fall = true;

  bool is_loss(double change) const { return change > 0 ? minds_a_rise : minds_a_fall; }
  bool is_exceeded_by(double change) const { return is_loss(change) && std::abs(change) > margin; }
};

Verdict verdict_of(const Estimate& estimate, const Limits& limits, double risk) {
  const double change = estimate.change_at(0);
  if (std::abs(change) > limits.margin && estimate.differs_from_zero(risk))
    return limits.is_loss(change) ? Verdict::worse : Verdict::better;
  const double reach = t_quantile(kRisk, estimate.dof);
  const bool may_exceed = limits.is_exceeded_by(estimate.change_at(-reach)) ||
                          limits.is_exceeded_by(estimate.change_at(reach));
  return may_exceed ? Verdict::unsure : Verdict::same;
}

/// Further runs are taken to bear out a change that is clear of zero, and else to show none.
std::optional<int> runs_to_settle(const Estimate& now, int runs, const Noise& noise,
                                  const Limits& limits, double risk) {
  const bool persists = now.differs_from_zero(kRisk);
  return fewest_runs(runs, [&](int more) {
    const Estimate then{persists ? now.log_ratio : now.log_ratio * runs / more,
                        std::sqrt(2 * noise.variance_of_mean(more)), now.dof + more - runs};
    return verdict_of(then, limits, risk) != Verdict::unsure;
  });
}

}  // namespace

bool is_clear_regression(const MetricChange& change) {
  return change.large && change.noise &&
         std::abs(change.change.value_or(0)) > kClearOfNoise * *change.noise;
}

void weigh(MetricChange& change, std::optional<Better> direction, const Noise& noise, double risk) {
  if (!change.base || !change.change || !std::isfinite(*change.change) || *change.change <= -1 ||
      *change.base == 0)
    return;
  change.noise = noise.sd;
  change.interval = std::array{*change.change, *change.change};
  if (noise.sd == 0) return;

  // A negative figure falls as its ratio rises.
  const Better harmed_by_a_rise = *change.base > 0 ? Better::lower : Better::higher;
  const Limits limits{change.margin, !direction || direction == harmed_by_a_rise,
                      direction != harmed_by_a_rise};
  const Estimate estimate{std::log1p(*change.change),
                          std::sqrt(noise.variance_of_mean(change.base_runs) +
                                    noise.variance_of_mean(change.candidate_runs)),
                          noise.dof};
  const double reach = t_quantile(kRisk / 2, estimate.dof);
  change.interval = std::array{estimate.change_at(-reach), estimate.change_at(reach)};
  change.verdict =
      is_clear_regression(change) ? Verdict::worse : verdict_of(estimate, limits, risk);
  if (change.verdict == Verdict::unsure) {
    change.runs_to_settle = runs_to_settle(
        estimate, std::min(change.base_runs, change.candidate_runs), noise, limits, risk);
  }
}

bool may_be_better(const MetricChange& change) {
  return change.verdict == Verdict::same && change.change && change.interval &&
         change.noise != 0.0 && std::abs(*change.change) > change.margin &&
         change.interval->front() * change.interval->back() > 0;
}

std::optional<int> fewest_runs(int runs, const std::function<bool(int)>& settles) {
  int too_few = runs;
  int enough = runs + 1;
  while (!settles(enough)) {
    if (enough >= kMostRunsAdvised) return std::nullopt;
    too_few = enough;
    enough = std::min(2 * enough, kMostRunsAdvised);
  }
  while (enough - too_few > 1) {
    const int middle = (too_few + enough) / 2;
    (settles(middle) ? enough : too_few) = middle;
  }
  return enough;
}

}  // namespace runbench::comparison
