#include "traces/host_noise.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "compare/statistics/scatter.hpp"
#include "traces/ranks.hpp"

namespace runbench::traces {
namespace {

/// Returns the lower quartile. An interruption only adds time, so it seldom moves this figure.
double fast_time(std::vector<double> times) {
  std::ranges::sort(times);
  return times[(times.size() - 1) / 4];
}

double range_of(const std::vector<double>& times) {
  return std::ranges::max(times) - std::ranges::min(times);
}

std::vector<double> times_without(StepCategory part, const Breakdown& rank) {
  std::vector<double> times;
  times.reserve(rank.steps.size());
  for (const SplitStep& step : rank.steps) times.push_back(step.time - step.split[part]);
  return times;
}

/// Returns the share that slow steps add to the other parts, which shows how busy the machine was.
double interrupted_share(StepCategory part, const Breakdown& rank) {
  const std::vector<double> rest = times_without(part, rank);
  const double fast = fast_time(rest);
  return fast > 0 ? comparison::mean_of(rest) / fast - 1 : 0;
}

/// Returns the factor by which all other parts of at least `least` milliseconds grew. With a
/// device, the host's parts are waits, which do not follow the speed of the machine.
double common_slowdown(StepCategory part, const Breakdown& shorter, const Breakdown& longer,
                       double least) {
  if (shorter.device_totals || longer.device_totals) return 1;
  std::optional<double> smallest;
  for (const StepCategory other : kStepCategories) {
    const double before = fast_time(step_times(shorter, other));
    if (other == part || before <= least) continue;
    const double factor = fast_time(step_times(longer, other)) / before;
    smallest = std::min(factor, smallest.value_or(factor));
  }
  return std::max(smallest.value_or(1), 1.0);
}

}  // namespace

bool is_longer_in_fast_steps(StepCategory part, const Breakdown& shorter, const Breakdown& longer,
                             double least) {
  const double expected =
      fast_time(step_times(shorter, part)) * common_slowdown(part, shorter, longer, least);
  const double drift = std::max(
      {kHostDrift, interrupted_share(part, shorter) / 2, interrupted_share(part, longer) / 2});
  return fast_time(step_times(longer, part)) - expected > std::max(least, drift * expected);
}

bool has_added_stalls(StepCategory part, const Breakdown& shorter, const Breakdown& longer) {
  constexpr std::size_t kLeastSteps = 8;  // Fewer steps do not show how far the times vary.
  if (std::min(shorter.steps.size(), longer.steps.size()) < kLeastSteps) return false;
  const std::vector<double> usual = step_times(shorter, part);
  const double variation = std::max({range_of(usual), range_of(times_without(part, shorter)),
                                     range_of(times_without(part, longer))});
  const double limit = std::ranges::max(usual) + 2 * variation;
  const auto stalls =
      std::ranges::count_if(step_times(longer, part), [&](double time) { return time > limit; });
  // If nearly all steps are longer, the machine may be slower, which the lower quartile decides.
  return stalls > 1 && 4 * stalls <= 3 * std::ssize(longer.steps);
}

}  // namespace runbench::traces
