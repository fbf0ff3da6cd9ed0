#include "traces/host_noise.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "compare/statistics/noise.hpp"
#include "compare/statistics/scatter.hpp"
#include "traces/ranks.hpp"

namespace runbench::traces {
namespace {

using comparison::mean_of;

/// A change must be this many times the noise that a trace shows.
constexpr double kMargin = 3;

double fewest_steps(const Breakdown& a, const Breakdown& b) {
  return static_cast<double>(std::min(a.steps.size(), b.steps.size()));
}

/// Returns the milliseconds of an interruption that may have hit every step, and so does not show.
/// Each further step makes that much less likely. A device works on through most of a pause.
double unseen_interruption(const Breakdown& base, const Breakdown& other) {
  constexpr double kOnHost = 100;  // Linux can throttle a container for this long.
  constexpr double kWithDevice = 40;
  const double in_one_step =
      base.device_totals ? std::min(mean_of(step_times(base)) / 2, kWithDevice) : kOnHost;
  return in_one_step / std::pow(fewest_steps(base, other), 4);
}

/// Returns the lower quartile. An interruption only adds time, so it seldom moves this figure.
double fast_time(std::vector<double> times) {
  std::ranges::sort(times);
  return times[(times.size() - 1) / 4];
}

double fast_time(const ItemTimes& item, const Breakdown& rank) {
  return fast_time(item.in_each_of(rank.steps.size()));
}

/// Returns the step as it is without interruptions. On a busy host, few whole parts escape them,
/// but most operators do. With a device, the items overlap, and do not add up to the parts.
StepSplit fast_split(const Breakdown& rank) {
  StepSplit split;
  if (rank.device_totals) {
    for (const StepCategory part : kStepCategories)
      split[part] = std::max(fast_time(step_times(rank, part)), 0.0);
  } else {
    for (const auto& [key, item] : rank.items) split[key.category] += fast_time(item, rank);
  }
  return split;
}

double sum_of(const StepSplit& split) {
  return std::accumulate(split.times.begin(), split.times.end(), 0.0);
}

/// Returns the time by which interruptions lengthen a step.
double interruption_in(double step_time, const StepSplit& fast) {
  return std::max(step_time - sum_of(fast), 0.0);
}

/// Returns how much longer a step of `longer` waited for a free CPU, or 0 without the probe.
double measured_wait(const Breakdown& shorter, const Breakdown& longer) {
  return shorter.cpu_wait && longer.cpu_wait ? *longer.cpu_wait - *shorter.cpu_wait : 0;
}

/// Returns at least how much more time other processes took from a step of `longer`. The true
/// figure can be far larger, since a long operator is interrupted even in its fast steps.
double added_wait(const Breakdown& shorter, const Breakdown& longer) {
  const auto interruption = [](const Breakdown& rank) {
    return interruption_in(comparison::trimmed_mean(step_times(rank)).mean, fast_split(rank));
  };
  return std::max(interruption(longer) - interruption(shorter), measured_wait(shorter, longer));
}

/// The fast time of an item that both sides have.
struct FastTimes {
  double before;
  double after;

  double factor() const { return after / before; }
};

/// Leaves out the loader, whose waits do not follow the speed of the CPU.
std::vector<FastTimes> common_cpu_work(const Breakdown& base, const Breakdown& candidate) {
  if (base.device_totals || candidate.device_totals) return {};
  std::vector<FastTimes> work;
  for (const auto& [key, item] : base.items) {
    const auto other = candidate.items.find(key);
    if (other == candidate.items.end() || key.category == StepCategory::data) continue;
    const FastTimes times{fast_time(item, base), fast_time(other->second, candidate)};
    if (times.before > 0 && times.after > 0) work.push_back(times);
  }
  return work;
}

/// Returns the factor by which the median operator grew, or 1 if there is none.
double median_factor(std::vector<FastTimes> work) {
  std::ranges::sort(work, {}, &FastTimes::factor);
  return work.empty() ? 1 : work[(work.size() - 1) / 2].factor();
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

}  // namespace

/// The noise is the larger of two figures. The first is the error of Yuen's t-test. A few steps can
/// agree by chance, so its variance also gets two degrees of freedom from an assumed scatter. The
/// second is the drift between runs, which more steps do not average out. It is larger on a host
/// that makes the steps scatter or wait.
StepChange usual_step_change(const Breakdown& base, const Breakdown& candidate) {
  constexpr double kTail = 0.005;
  constexpr double kAssumedSteps = 2;
  constexpr double kHostScatter = 0.05;
  constexpr double kDeviceScatter = 0.01;
  const comparison::TrimmedMean a = comparison::trimmed_mean(step_times(base));
  const comparison::TrimmedMean b = comparison::trimmed_mean(step_times(candidate));
  const StepSplit fast = fast_split(base);
  const double on_device =
      base.device_totals ? fast[StepCategory::compute] + fast[StepCategory::memory] : 0;
  const double on_host = a.mean - on_device;
  const double assumed =
      std::max({kDeviceScatter * on_device + kHostScatter * on_host, interruption_in(a.mean, fast),
                interruption_in(b.mean, fast_split(candidate))});
  const double degrees = (a.count - 1) + (b.count - 1) + kAssumedSteps;
  const double variance = (a.variance * (a.count - 1) + b.variance * (b.count - 1) +
                           assumed * assumed * kAssumedSteps) /
                          degrees;
  const double error =
      comparison::t_quantile(kTail, degrees) * std::sqrt(variance / a.count + variance / b.count);
  const double scatter = std::sqrt((a.variance + b.variance) / 2);
  const double waited = b.mean > a.mean ? added_wait(base, candidate) : added_wait(candidate, base);
  const double drift = std::max({kHostDrift * on_host, kMargin * scatter, kMargin * waited});
  return {b.mean - a.mean, std::max(error + unseen_interruption(base, candidate), drift)};
}

bool is_longer_in_fast_steps(StepCategory part, const Breakdown& shorter, const Breakdown& longer) {
  using enum StepCategory;
  const StepSplit before = fast_split(shorter);
  const StepSplit after = fast_split(longer);
  const double growth = after[part] - before[part];
  const double steps = fewest_steps(shorter, longer);
  const double repeats = std::max(steps - 1, 1.0);

  // Interruptions show between the steps. For one step, they show only in the other parts.
  const double interruption = steps > 1
                                  ? std::max(interruption_in(mean_of(step_times(shorter)), before),
                                             interruption_in(mean_of(step_times(longer)), after))
                                  : kMargin * std::abs(sum_of(after) - sum_of(before) - growth);
  const double added = unseen_interruption(shorter, longer) +
                       std::max(interruption / repeats, measured_wait(shorter, longer));

  // A slower CPU slows both the operators and the Python code between them, though not equally.
  double slowdown = median_factor(common_cpu_work(shorter, longer));
  if (before[host] > 0) slowdown = std::min(slowdown, after[host] / before[host]);
  const double taken = std::max(interruption / std::sqrt(repeats), added_wait(shorter, longer));
  const double taken_share = sum_of(before) > 0 ? taken / sum_of(before) : 0;
  const double stretch = kHostDrift + kMargin * (std::max(slowdown - 1, 0.0) + taken_share);
  return growth > added + stretch * before[part];
}

bool has_added_stalls(StepCategory part, const Breakdown& shorter, const Breakdown& longer) {
  constexpr double kLeastSteps = 8;  // Fewer steps do not show how far the times vary.
  if (fewest_steps(shorter, longer) < kLeastSteps) return false;
  // Operators fill most of a step on the CPU, so a busy host may interrupt nothing else.
  if (part == StepCategory::compute && !longer.device_totals) return false;
  const std::vector<double> usual = step_times(shorter, part);
  const double variation = std::max({range_of(usual), range_of(times_without(part, shorter)),
                                     range_of(times_without(part, longer))});
  const double limit = kMargin * std::ranges::max(usual) + 2 * variation;
  const auto stalls =
      std::ranges::count_if(step_times(longer, part), [&](double time) { return time > limit; });
  // If nearly all steps are longer, the host may be slower, which the fast steps decide.
  return stalls > 1 && 4 * stalls <= 3 * std::ssize(longer.steps);
}

bool operators_changed_alike(const Breakdown& base, const Breakdown& candidate) {
  constexpr double kNearlyAll = 0.8;
  const std::vector<FastTimes> work = common_cpu_work(base, candidate);
  const double usual = std::log(median_factor(work));
  double total = 0;
  double alike = 0;
  for (const FastTimes& times : work) {
    total += times.before;
    if (std::abs(std::log(times.factor()) - usual) < std::abs(usual) / 2) alike += times.before;
  }
  return alike > kNearlyAll * total;
}

}  // namespace runbench::traces
