#include "traces/analysis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "compare/statistics/scatter.hpp"
#include "formats/text.hpp"
#include "formats/units.hpp"
#include "traces/host_noise.hpp"

namespace runbench::traces {
namespace {

using comparison::differs_beyond_scatter;
using comparison::mean_of;

constexpr std::size_t kMostItems = 20;

/// A cause must move at least this share of the step.
constexpr double kLeastShare = 0.01;
/// Whole runs differ by this share of a step, so a smaller change is never a verdict.
constexpr double kLeastChange = 0.02;
/// A change of more than this share is too large to be called the same, even within the noise.
constexpr double kUnclearChange = 0.05;
/// The steps of one run scatter less than whole runs do. Times on a device repeat to about 2%
/// between runs. A step that is measured once is as uncertain as the times on the host.
constexpr double kDeviceDrift = 0.02;
/// A long pause or added work cools the CPU's caches, which slows everything else a little. So a
/// change on the host that is below this share of the largest change is no cause of its own.
constexpr double kSideEffect = 0.10;
/// An item explains a part of a cause if it moves at least this share of it.
constexpr double kLeastShareOfCause = 0.03;
/// Added or removed calls make a part a cause if they explain this share of its change.
constexpr double kLeastShareOfCalls = 0.25;

double per_step(double total, const Breakdown& rank) {
  return total / static_cast<double>(rank.steps.size());
}

double device_work(const StepSplit& split) {
  return split[StepCategory::compute] + split[StepCategory::communication] +
         split[StepCategory::memory];
}

double mean_device_work(const Breakdown& rank) {
  double total = 0;
  for (const SplitStep& step : rank.steps) total += device_work(step.split);
  return per_step(total, rank);
}

/// If the host never waits for the device, its steps are shorter than the work that they queue.
bool host_runs_ahead(const Breakdown& rank) {
  return rank.device_totals &&
         mean_device_work(rank) > (1 + kLeastShare) * mean_of(step_times(rank));
}

/// The device then sets the pace of a long run, so its times are the ones to compare.
Breakdown at_device_pace(Breakdown rank) {
  if (!host_runs_ahead(rank)) return rank;
  for (SplitStep& step : rank.steps) {
    step.time = device_work(step.split);
    step.split[StepCategory::data] = step.split[StepCategory::host] = 0;
  }
  rank.notes.insert("The host ran ahead of the device, so the step time is the device's.");
  return rank;
}

/// Returns the mean step, with parts that are not negative and add up to the step time.
StepSplit mean_split(const Breakdown& rank) {
  using enum StepCategory;
  StepSplit split;
  for (const StepCategory category : kStepCategories)
    split[category] = mean_of(step_times(rank, category));
  const double step_time = mean_of(step_times(rank));
  const double work = device_work(split);
  const double idle = std::max(step_time - work, 0.0);
  if (work > step_time) {
    for (double& time : split.times) time *= step_time / work;
  }
  split[data] = std::min(split[data], idle);
  split[host] = idle - split[data];
  return split;
}

StepItem item_of(const ItemKey& key) {
  return {key.category, key.name, key.is_kernel ? kernel_label(key.name) : host_label(key.name),
          host_label(key.launched_by)};
}

std::vector<StepProfile::Item> largest_items(const Breakdown& rank) {
  std::vector<const std::pair<const ItemKey, ItemTimes>*> all;
  for (const auto& entry : rank.items) {
    if (entry.second.total > 0) all.push_back(&entry);
  }
  std::ranges::stable_sort(all, std::greater(), [](const auto* it) { return it->second.total; });
  std::vector<StepProfile::Item> items;
  for (const auto* entry : all) {
    if (items.size() == kMostItems) break;
    items.push_back({item_of(entry->first), per_step(entry->second.total, rank),
                     per_step(static_cast<double>(entry->second.calls), rank)});
  }
  return items;
}

StepProfile profile_of(const Ranks& job, std::int64_t number, const Breakdown& rank) {
  StepProfile profile{.step_time = mean_of(step_times(rank)),
                      .categories = mean_split(rank),
                      .steps = {rank.steps.begin(), rank.steps.end()},
                      .items = largest_items(rank),
                      .device = rank.device,
                      .device_totals = rank.device_totals,
                      .rank = number,
                      .world_size = rank.world_size,
                      .waited_for = rank_waited_for(job),
                      .cpu_wait = rank.cpu_wait};
  for (const auto& [name, kernel] : rank.kernels) profile.kernels.push_back(kernel);
  std::ranges::stable_sort(profile.kernels, std::greater(), &StepProfile::Kernel::total_ms);
  for (const auto& [each, own] : job)
    profile.ranks.push_back({each, own.paths, mean_of(step_times(own)), mean_split(own)});
  return profile;
}

/// The times of an item, or of a group of items, on both sides.
struct ItemChange {
  ItemTimes base;
  ItemTimes candidate;
};

/// Compares one rank of each side.
class StepComparer {
 public:
  StepComparer(const Breakdown& base, const Breakdown& candidate)
      : base_(base),
        candidate_(candidate),
        base_split_(mean_split(base)),
        candidate_split_(mean_split(candidate)),
        step_time_(mean_of(step_times(base))) {}

  /// Sets the causes and the verdict.
  void judge(StepAnalysis& analysis) const {
    analysis.causes = causes();
    const double growth = mean_of(step_times(candidate_)) - step_time_;
    const double direction = std::copysign(1, growth);
    const StepChange usual = usual_step_change(base_, candidate_);
    const double least = kLeastChange * step_time_;
    analysis.detectable_change = std::max(usual.noise, least);

    // A cause is more certain than the step time, which has the noise of all parts. But if other
    // parts make up for most of it, the remainder may be only their noise.
    double explained = 0;
    for (const StepCause& cause : analysis.causes) explained += direction * growth_of(cause);
    const bool follows_causes = explained > least && std::abs(growth) > explained / 3;
    if (std::abs(growth) > least && (direction * usual.growth > usual.noise || follows_causes)) {
      analysis.verdict = growth > 0 ? StepVerdict::slower : StepVerdict::faster;
      analysis.is_uniform = analysis.causes.empty() && operators_changed_alike(base_, candidate_);
    } else {
      const double seen = std::max(std::abs(growth), std::abs(usual.growth));
      analysis.is_unclear = seen > (steps_overlap() ? kUnclearChange * step_time_ : least);
    }
  }

 private:
  bool steps_overlap() const {
    const auto before = std::ranges::minmax(step_times(base_));
    const auto after = std::ranges::minmax(step_times(candidate_));
    return after.min <= before.max && before.min <= after.max;
  }

  std::vector<StepCause> causes() const {
    std::vector<StepCause> found;
    double largest = 0;
    for (const StepCategory category : kStepCategories) {
      StepCause cause{category, base_split_[category], candidate_split_[category]};
      if (std::abs(growth_of(cause)) <= kLeastShare * step_time_) continue;
      cause.items = items_behind(cause);
      if (!is_beyond_noise(cause)) continue;
      largest = std::max(largest, std::abs(growth_of(cause)));
      found.push_back(std::move(cause));
    }
    std::erase_if(found, [&](const StepCause& cause) {
      return !is_timed_on_device(cause.category) &&
             std::abs(growth_of(cause)) < kSideEffect * largest;
    });
    std::ranges::stable_sort(found, std::greater(), growth_of<StepCause>);
    return found;
  }

  template <class Change>
  static double growth_of(const Change& change) {
    return change.candidate - change.base;
  }

  /// A collective is not, since it waits for the hosts of other ranks.
  bool is_timed_on_device(StepCategory category) const {
    return base_.device_totals &&
           (category == StepCategory::compute || category == StepCategory::memory);
  }

  double drift_of(StepCategory category) const {
    const bool has_scatter = base_.steps.size() > 1 || candidate_.steps.size() > 1;
    return is_timed_on_device(category) && has_scatter ? kDeviceDrift : kHostDrift;
  }

  bool is_beyond_noise(const StepCause& cause) const {
    const StepCategory part = cause.category;
    const Breakdown& shorter = growth_of(cause) > 0 ? base_ : candidate_;
    const Breakdown& longer = growth_of(cause) > 0 ? candidate_ : base_;
    const bool exceeds_drift = std::abs(growth_of(cause)) > drift_of(part) * cause.base;
    if (exceeds_drift && has_added_stalls(part, shorter, longer)) return true;
    const bool exceeds_scatter =
        differs_beyond_scatter(step_times(base_, part), step_times(candidate_, part));
    if (is_timed_on_device(part))
      return exceeds_scatter && (exceeds_drift || comes_from_other_calls(cause));
    // On the host, a new range only renames time that was there before.
    if (part != StepCategory::host && comes_from_other_calls(cause)) return true;
    return exceeds_scatter && is_longer_in_fast_steps(part, shorter, longer);
  }

  /// A busy machine slows calls down, but it neither adds nor removes any. The items that kept
  /// their calls show how much it slowed the others down, if they are a large enough sample.
  static bool comes_from_other_calls(const StepCause& cause) {
    constexpr double kLeastSample = 0.1;
    double shorter = 0;
    double longer = 0;
    for (const StepCause::Item& item : cause.items) {
      if (std::abs(item.candidate_calls - item.base_calls) < 1) continue;
      shorter += item.base;
      longer += item.candidate;
    }
    if (growth_of(cause) < 0) std::swap(shorter, longer);
    const auto [least, most] = std::minmax(cause.base, cause.candidate);
    const double kept = least - shorter;
    const double slowdown = kept > kLeastSample * least ? (most - longer) / kept : 1;
    return longer - slowdown * shorter > kLeastShareOfCalls * (most - least);
  }

  /// The calls of an operator are exact. Those of a kernel are not, since cuDNN may pick others.
  bool stands_out(const ItemChange& item, StepCategory part, double least) const {
    const double growth =
        per_step(item.candidate.total, candidate_) - per_step(item.base.total, base_);
    const double added_calls = per_step(static_cast<double>(item.candidate.calls), candidate_) -
                               per_step(static_cast<double>(item.base.calls), base_);
    if (std::abs(growth) < least) return false;
    return (std::abs(added_calls) >= 1 && !is_timed_on_device(part)) ||
           differs_beyond_scatter(item.base.in_each_of(base_.steps.size()),
                                  item.candidate.in_each_of(candidate_.steps.size()));
  }

  /// cuDNN may pick other kernels for the same operator in each run, so a kernel is named only if
  /// the total of its operator changed too.
  std::vector<StepCause::Item> items_behind(const StepCause& cause) const {
    std::map<ItemKey, ItemChange> changes;
    std::map<std::string, ItemChange> operators;
    const auto collect = [&](const Breakdown& rank, ItemTimes ItemChange::*side) {
      for (const auto& [key, times] : rank.items) {
        if (key.category != cause.category) continue;
        changes[key].*side = times;
        (operators[key.launched_by].*side).add(times);
      }
    };
    collect(base_, &ItemChange::base);
    collect(candidate_, &ItemChange::candidate);

    const double least = kLeastShareOfCause * std::abs(growth_of(cause));
    std::vector<StepCause::Item> items;
    for (const auto& [key, change] : changes) {
      if (!stands_out(change, key.category, least)) continue;
      if (!key.launched_by.empty() &&
          !stands_out(operators.at(key.launched_by), key.category, least))
        continue;
      items.push_back({item_of(key), per_step(change.base.total, base_),
                       per_step(change.candidate.total, candidate_),
                       per_step(static_cast<double>(change.base.calls), base_),
                       per_step(static_cast<double>(change.candidate.calls), candidate_)});
    }
    // The largest changes are kept, whichever their direction.
    std::ranges::stable_sort(items, std::greater(),
                             [](const StepCause::Item& item) { return std::abs(growth_of(item)); });
    items.resize(std::min(items.size(), kMostItems));
    std::ranges::stable_sort(items, std::greater(), [&](const StepCause::Item& item) {
      return growth_of(item) / growth_of(cause);
    });
    return items;
  }

  const Breakdown& base_;
  const Breakdown& candidate_;
  StepSplit base_split_;
  StepSplit candidate_split_;
  double step_time_;
};

/// A job's traces may cover only some of its ranks, so the size that they state comes first.
std::int64_t rank_count(const Ranks& job) {
  return job.begin()->second.world_size.value_or(std::ssize(job));
}

std::vector<Difference> differences_between(const Breakdown& base, const Breakdown& candidate,
                                            std::int64_t base_ranks, std::int64_t candidate_ranks) {
  std::vector<Difference> differences;
  if (!base.device.empty() && !candidate.device.empty() && base.device != candidate.device)
    differences.push_back({"device", base.device, candidate.device});
  if (base_ranks != candidate_ranks) differences.push_back({"ranks", base_ranks, candidate_ranks});
  for (const auto& [name, before] : base.settings) {
    const auto after = candidate.settings.find(name);
    if (after != candidate.settings.end() && after->second != before)
      differences.push_back({name, before, after->second});
  }
  return differences;
}

std::int64_t rank_or_lowest(const Ranks& job, std::optional<std::int64_t> wanted) {
  return wanted && job.contains(*wanted) ? *wanted : job.begin()->first;
}

}  // namespace

StepAnalysis analyse(const Ranks& job) {
  const std::int64_t number = rank_or_lowest(job, rank_waited_for(job));
  const Breakdown& rank = job.at(number);
  StepAnalysis analysis{.candidate = profile_of(job, number, rank),
                        .notes = {rank.notes.begin(), rank.notes.end()}};
  if (host_runs_ahead(rank))
    analysis.notes.push_back(fmt::format(
        "The host ran ahead of the device, which needs {} ms for the work of a step. A long run "
        "has that step time. The split gives the device's shares of the host's shorter step.",
        formats::format_figure(mean_device_work(rank))));
  return analysis;
}

StepAnalysis analyse(const Ranks& base, const Ranks& candidate) {
  std::optional<std::int64_t> slowest = rank_waited_for(candidate);
  if (!slowest) slowest = rank_waited_for(base);
  const std::int64_t new_rank = rank_or_lowest(candidate, slowest);
  const std::int64_t base_rank = rank_or_lowest(base, new_rank);
  const Breakdown before = at_device_pace(base.at(base_rank));
  const Breakdown after = at_device_pace(candidate.at(new_rank));

  StepAnalysis analysis{
      .base = profile_of(base, base_rank, before),
      .candidate = profile_of(candidate, new_rank, after),
      .differences = differences_between(before, after, rank_count(base), rank_count(candidate))};
  StepComparer(before, after).judge(analysis);
  std::set<std::string> notes = before.notes;
  notes.insert(after.notes.begin(), after.notes.end());
  if (const std::size_t steps = std::min(before.steps.size(), after.steps.size()); steps < 3)
    notes.insert(fmt::format(
        "One side has only {}, in which a pause of the host can look like a change. Record more.",
        formats::counted(steps, "step")));
  analysis.notes.assign(notes.begin(), notes.end());
  return analysis;
}

}  // namespace runbench::traces
