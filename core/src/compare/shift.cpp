#include "compare/shift.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "compare/statistics/common_effect.hpp"
#include "measure/robust.hpp"

namespace runbench::comparison {
namespace {

/// A machine's speed can differ by a few percent between two sweeps, however often their cases are
/// repeated. A shift that is certainly smaller than this is therefore only `unsure`.
constexpr double kLargestDrift = 0.05;

bool exceeds_margin(double change, const MetricChange& judged) {
  return std::abs(change) > judged.margin + kRounding;
}

struct Timing {
  MetricChange* change;
  Better better;
  const Noise* noise;  ///< It is null if the noise is unknown.
  double alpha;

  double log_ratio() const { return std::log1p(change->change.value_or(0)); }
};

/// Returns the timings that were judged by their summaries, by metric.
std::map<std::string, std::vector<Timing>> timings_of(Comparison& comparison,
                                                      const std::vector<TestContext>& contexts) {
  std::map<std::string, std::vector<Timing>> timings;
  for (std::size_t i = 0; i < contexts.size(); ++i) {
    for (auto& [name, change] : comparison.cases[i].metrics) {
      const auto better = contexts[i].timings.find(name);
      const double ratio = 1 + change.change.value_or(NAN);
      if (better == contexts[i].timings.end() || change.verdict == Verdict::unchecked ||
          !std::isnormal(ratio) || ratio < 0)
        continue;
      const auto noise = contexts[i].noise.find(name);
      timings[name].push_back({&change, better->second,
                               noise == contexts[i].noise.end() ? nullptr : &noise->second,
                               contexts[i].alpha});
    }
  }
  return timings;
}

MetricChange judge_shift(const std::vector<Timing>& timings) {
  constexpr double kErrorOfMedian = 1.253;  // In units of the standard error of the mean.
  std::vector<double> logs;
  std::vector<double> margins;
  for (const Timing& timing : timings) {
    logs.push_back(timing.log_ratio());
    margins.push_back(timing.change->margin);
  }
  const auto [centre, scale] = measure::spread_of(logs);
  const double change = std::expm1(centre);
  MetricChange shift{.base = 1,
                     .candidate = 1 + change,
                     .change = change,
                     .verdict = Verdict::same,
                     .margin = measure::median(margins)};
  const bool is_slower = (change > 0) == (timings.front().better == Better::lower);
  if (!is_slower || !exceeds_margin(change, shift)) return shift;

  shift.finding = Finding::suspect;
  shift.verdict = Verdict::worse;
  shift.large = std::abs(change) > kLargeChange;
  if (std::ranges::any_of(timings, [](const Timing& one) { return one.noise == nullptr; }))
    return shift;
  const auto count = static_cast<double>(logs.size());
  const double reach =
      t_quantile(kAlpha / 2, count - 1) * kErrorOfMedian * scale / std::sqrt(count);
  const double low = std::expm1(centre - reach);
  const double high = std::expm1(centre + reach);
  shift.interval = {low, high};
  if (low * high <= 0 || std::max(-low, high) < kLargestDrift - kRounding)
    shift.verdict = Verdict::unsure;
  return shift;
}

/// Returns the verdict on what is left of the change without the common effect. That effect may
/// have been a real slowdown too, so half of the margin is enough.
Verdict own_verdict(const Timing& timing) {
  MetricChange own = *timing.change;
  own.change = own.own_change;
  own.margin /= 2;
  own.large = false;
  own.verdict = has_own_change(*timing.change) ? Verdict::worse : Verdict::same;
  if (timing.noise != nullptr) judge_with_noise(own, timing.better, *timing.noise, timing.alpha);
  return own.verdict;
}

/// Returns whether the case has become a part of the shift.
bool judge_without(const MetricChange& shift, const Timing& timing) {
  MetricChange& change = *timing.change;
  change.own_change = (1 + change.change.value_or(0)) / shift.candidate.value_or(1) - 1;
  const bool is_slower = (timing.log_ratio() > 0) == (timing.better == Better::lower);
  if (!is_slower) return false;
  if (!exceeds_margin(change.change.value_or(0), change)) {
    // A machine that was faster the second time may hide a regression, which only pairs can show.
    if (timing.noise != nullptr && has_own_change(change) &&
        own_verdict(timing) == Verdict::worse &&
        std::abs(shift.change.value_or(0)) < kLargestDrift) {
      change.verdict = Verdict::unsure;
      change.finding = Finding::suspect;
    }
    return false;
  }
  if (own_verdict(timing) == Verdict::worse) {
    change.verdict = Verdict::worse;
    change.finding = Finding::suspect;
    change.runs_to_settle.reset();
    return false;
  }
  if (change.large && shift.verdict != Verdict::worse) return false;
  if (shift.finding != Finding::none) {
    join_shift(change, shift);
    return true;
  }
  if (change.verdict == Verdict::worse && timing.noise != nullptr && timing.noise->sd > 0) {
    change.verdict = Verdict::unsure;
    change.note = "the whole suite moved by a part of this change";
  }
  return false;
}

}  // namespace

bool moved_with(const MetricChange& change, const MetricChange& shift) {
  const double moved = change.change.value_or(0);
  if (!exceeds_margin(shift.change.value_or(0), shift))
    return !exceeds_margin(change.own_change.value_or(0), change);
  return moved * shift.change.value_or(0) > 0 && exceeds_margin(moved, change);
}

bool has_own_change(const MetricChange& change) {
  const double own = change.own_change.value_or(change.change.value_or(0));
  return own * change.change.value_or(0) > 0 && exceeds_margin(own, change);
}

bool has_clear_own_change(const MetricChange& change) {
  return has_own_change(change) && std::abs(change.own_change.value_or(INFINITY)) >
                                       kClearOfNoise * change.noise.value_or(change.margin);
}

void join_shift(MetricChange& change, const MetricChange& shift) {
  change.in_shift = true;
  change.verdict = shift.verdict;
  change.finding = shift.finding;
  change.since = shift.since;
  change.large &= shift.verdict != Verdict::same;
  change.runs_to_settle.reset();
}

void separate_shifts(Comparison& comparison, const std::vector<TestContext>& contexts) {
  for (const auto& [metric, timings] : timings_of(comparison, contexts)) {
    if (timings.size() < kFewestForCommonEffect) continue;
    const MetricChange shift = judge_shift(timings);
    for (const Timing& timing : timings) {
      if (judge_without(shift, timing)) comparison.shifts[metric] = shift;
    }
  }
}

}  // namespace runbench::comparison
