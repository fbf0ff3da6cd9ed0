#include "compare/statistics/inference.hpp"

#include <algorithm>
#include <cmath>

#include "compare/statistics/common_effect.hpp"
#include "compare/statistics/noise.hpp"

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

std::optional<Noise> interleaved_noise(const Pair& pair, const std::string& metric) {
  const std::vector<double> base = run_values(*pair.base, metric);
  const std::vector<double> candidate = run_values(*pair.candidate, metric);
  const bool is_paired = base.size() == pair.base->runs.size() && base.size() == candidate.size();
  return is_paired ? paired_noise(base, candidate) : unpaired_noise(base, candidate);
}

/// Combines the known noise with that of the repeated runs. The known noise also includes variation
/// between sessions, which repeats cannot show. So if the repeats vary less, the difference is
/// taken to be shared by all runs of a session. If they vary more, the estimates are pooled.
Noise combined_noise(Noise known, const std::optional<Noise>& measured) {
  if (!measured) return known;
  const double unexplained = known.sd * known.sd - measured->sd * measured->sd;
  if (unexplained < 0) return pooled(known, *measured);
  known.shared = std::sqrt(unexplained / known.runs_per_session);
  return known;
}

/// Noise from a short history is used only for changes of up to twice that noise. For a larger
/// change, the noise of the repeated runs is used instead.
bool exceeds_tentative_noise(const Noise& known, const Pair& pair, const std::string& metric) {
  const double ratio = value_of(pair.candidate->metrics, metric).value_or(NAN) /
                       value_of(pair.base->metrics, metric).value_or(NAN);
  return known.is_tentative &&
         std::abs(ratio - 1) > 2 * known.sd / std::sqrt(known.runs_per_session);
}

void note_timing(const CaseResult& result, const Gate& gate, TestContext& context) {
  const auto found = result.metrics.find(gate.metric);
  if (found == result.metrics.end() || gate.two_sided || gate.margin == 0) return;
  const Figure& figure = found->second;
  if (figure.better && is_timing(gate.metric, figure.unit))
    context.timings[gate.metric] = *figure.better;
}

int runs_of_each(const Pair& pair) {
  return static_cast<int>(std::min(pair.base->runs.size(), pair.candidate->runs.size()));
}

/// Returns the fraction of the significance level that a round spends. It is proportional to the
/// round's number of runs, and the fractions of all rounds and comparisons sum to 1.
double share_of_round(const Rounds& rounds, int round) {
  const double all = (rounds.first + rounds.last) * (rounds.last - rounds.first + 1.0) / 2;
  return std::clamp(round, rounds.first, rounds.last) / all / rounds.comparisons;
}

/// Applies the Bonferroni correction. A figure that never varies cannot cause a false alarm, so it
/// does not count as a test.
void divide_alpha(const std::vector<Pair>& pairs, const TestSettings& settings,
                  std::size_t curve_tests, std::vector<TestContext>& all) {
  std::size_t tests = curve_tests;
  for (const TestContext& context : all) {
    for (const auto& [metric, noise] : context.noise) tests += noise.sd > 0 ? 1 : 0;
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i].alpha = kAlpha / static_cast<double>(std::max<std::size_t>(tests, 1));
    if (!settings.rounds || !pairs[i].has_both_sides()) continue;
    all[i].alpha *= share_of_round(*settings.rounds, runs_of_each(pairs[i]));
    all[i].is_in_rounds = true;
    all[i].is_too_early = runs_of_each(pairs[i]) < settings.rounds->first;
  }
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

std::vector<TestContext> test_contexts(const std::vector<Pair>& pairs,
                                       const std::vector<std::vector<Gate>>& gates,
                                       const TestSettings& settings) {
  std::vector<TestContext> all(pairs.size());
  std::map<std::string, std::vector<Noise*>> measured_only;
  const bool is_interleaved = settings.rounds.has_value();
  SweepNoise sweeps(pairs);
  std::size_t curve_tests = 0;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    for (const Gate& gate : gates[i]) {
      if (!pairs[i].has_both_sides() || !gate.suspended.empty()) continue;
      if (gate.every_step) {
        ++curve_tests;
        continue;
      }
      note_timing(*pairs[i].candidate, gate, all[i]);
      const auto measured = is_interleaved ? interleaved_noise(pairs[i], gate.metric)
                                           : sweeps.noise_of(pairs[i], gate.metric);
      const auto known = settings.known_noise
                             ? settings.known_noise(*pairs[i].candidate, gate.metric)
                             : std::nullopt;
      if (known && !(measured && exceeds_tentative_noise(*known, pairs[i], gate.metric))) {
        all[i].noise[gate.metric] = combined_noise(*known, measured);
      } else if (measured) {
        measured_only[gate.metric].push_back(&(all[i].noise[gate.metric] = *measured));
      }
    }
  }
  for (const auto& [metric, cases] : measured_only) shrink_together(cases);
  divide_alpha(pairs, settings, curve_tests, all);
  return all;
}

}  // namespace runbench::comparison
