#include "traces/host_noise.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "compare/statistics/scatter.hpp"
#include "traces/ranks.hpp"

namespace runbench::traces {
namespace {

using comparison::mean_of;

/// A change must be this many times the noise that a trace shows. Like the next constant, it was
/// fitted to traces of identical programs on an overloaded machine.
constexpr double kMargin = 3;
/// A single step can hide a pause of this many milliseconds. Each further step makes that rarer.
constexpr double kUnseenPause = 40;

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

/// Returns the step as it is without interruptions. On a busy machine, few whole parts escape them,
/// but most operators do. With a device, the items overlap, and do not add up to the parts.
StepSplit fast_split(const Breakdown& rank) {
  StepSplit split;
  if (rank.device_totals) {
    for (const StepCategory part : kStepCategories) split[part] = fast_time(step_times(rank, part));
  } else {
    for (const auto& [key, item] : rank.items)
      split[key.category] += fast_time(item.in_each_of(rank.steps.size()));
  }
  return split;
}

double sum_of(const StepSplit& split) {
  return std::accumulate(split.times.begin(), split.times.end(), 0.0);
}

double added_by_slow_steps(const Breakdown& rank, const StepSplit& fast) {
  return mean_of(step_times(rank)) - sum_of(fast);
}

/// Returns the share by which other processes stretch the host's work. A long operator is stretched
/// alike in every step, so this shows only in the short ones, as pauses.
double stretch_of(const Breakdown& rank) {
  constexpr double kTimeSlice = 3;  // Both are in milliseconds.
  constexpr double kShortestPause = 0.5;
  double work = 0;
  double pauses = 0;
  double most_in_one_item = 0;
  for (const auto& [key, item] : rank.items) {
    if (rank.device_totals && key.category != StepCategory::host) continue;
    const std::vector<double> times = item.in_each_of(rank.steps.size());
    const double fast = fast_time(times);
    if (fast >= kTimeSlice) continue;
    double own_pauses = 0;
    for (const double time : times) own_pauses += time - fast > kShortestPause ? time - fast : 0;
    work += fast * static_cast<double>(times.size());
    pauses += own_pauses;
    most_in_one_item = std::max(most_in_one_item, own_pauses);
  }
  // Pauses in one place, as for logging, are the program's own. Over many steps, others spread.
  if (rank.steps.size() >= kEnoughSteps) pauses -= most_in_one_item;
  return work > 0 ? pauses / work : 0;
}

/// Returns the factor by which all other parts of at least `least` milliseconds grew.
double common_slowdown(StepCategory part, const StepSplit& before, const StepSplit& after,
                       double least) {
  std::optional<double> smallest;
  for (const StepCategory other : kStepCategories) {
    if (other == part || before[other] <= least) continue;
    const double factor = after[other] / before[other];
    smallest = std::min(factor, smallest.value_or(factor));
  }
  return std::max(smallest.value_or(1), 1.0);
}

}  // namespace

bool is_longer_in_fast_steps(StepCategory part, const Breakdown& shorter, const Breakdown& longer,
                             double least) {
  const StepSplit before = fast_split(shorter);
  const StepSplit after = fast_split(longer);
  const auto steps = static_cast<double>(std::min(shorter.steps.size(), longer.steps.size()));
  const bool has_device = shorter.device_totals || longer.device_totals;
  const double added_before = added_by_slow_steps(shorter, before);
  const double added_after = added_by_slow_steps(longer, after);

  // The part's own growth is left out of the longer step, since it may consist of interruptions.
  // Few steps can also look steady by chance.
  const double usual_step = std::max(sum_of(before), least);
  const double longer_step = std::max(usual_step, sum_of(after) - (after[part] - before[part]));
  const double scatter =
      std::max({added_before / usual_step, added_after / longer_step, kHostDrift / steps});
  double noise = scatter / std::sqrt(std::max(steps - 1, 1.0));
  if (!has_device || part == StepCategory::host) noise = std::max(noise, stretch_of(longer));

  // In few steps, a pause may have hit this part every time. On a CPU, it can be as long as the
  // pauses elsewhere, and a single step may consist mostly of it.
  // Pauses differ in length, so steps that agree with each other hold no long one.
  const double seen_pause = std::max(added_before, added_after);
  double pause = kUnseenPause / std::pow(steps, 3);
  if (steps > 1) pause = std::min(pause, std::max(2 * seen_pause, kHostDrift * usual_step));
  if (has_device && part == StepCategory::communication) pause = 0;
  if (!has_device && steps < kEnoughSteps) pause += seen_pause;
  if (!has_device && steps == 1) pause = kMargin * (kUnseenPause + kMargin * usual_step);

  // With a device, the host's parts are waits, which do not follow the speed of the machine.
  const double expected =
      before[part] * (has_device ? 1 : common_slowdown(part, before, after, least));
  return after[part] - expected >
         std::max({least, pause, std::max(kHostDrift, kMargin * noise) * expected});
}

bool is_longer_throughout(const Breakdown& shorter, const Breakdown& longer) {
  constexpr double kLeastFactor = 1.25;
  std::vector<double> before = step_times(shorter);
  std::vector<double> after = step_times(longer);
  std::ranges::sort(before);
  std::ranges::sort(after);
  return std::ranges::all_of(std::array{0U, 1U, 2U, 3U}, [&](std::size_t quartile) {
    return after[after.size() * quartile / 4] > kLeastFactor * before[before.size() * quartile / 4];
  });
}

bool has_added_stalls(StepCategory part, const Breakdown& shorter, const Breakdown& longer) {
  constexpr std::size_t kLeastSteps = 8;  // Fewer steps do not show how far the times vary.
  if (std::min(shorter.steps.size(), longer.steps.size()) < kLeastSteps) return false;
  const std::vector<double> usual = step_times(shorter, part);
  const double variation = std::max({range_of(usual), range_of(times_without(part, shorter)),
                                     range_of(times_without(part, longer))});
  const double limit = std::ranges::max(usual) * (1 + kMargin * stretch_of(longer)) + 2 * variation;
  const auto stalls =
      std::ranges::count_if(step_times(longer, part), [&](double time) { return time > limit; });
  // If nearly all steps are longer, the machine may be slower, which the lower quartile decides.
  return stalls > 1 && 4 * stalls <= 3 * std::ssize(longer.steps);
}

}  // namespace runbench::traces
