#include "launch/ordering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "system/bindings.hpp"

namespace runbench::launch {
namespace {

constexpr std::string_view kPruned = "pruned, since ";

}  // namespace

Packer::Packer(std::size_t pool_size, std::vector<Demand> demands)
    : demands_(std::move(demands)), followers_(demands_.size()), is_busy_(pool_size) {
  for (std::size_t job = 0; job < demands_.size(); ++job) {
    awaited_.push_back(demands_[job].after.size());
    for (const std::size_t other : demands_[job].after) followers_[other].push_back(job);
    if (awaited_[job] == 0) enqueue(job);
  }
}

Packer::Queue& Packer::queue_of(std::size_t job) {
  return queues_[{demands_[job].devices, demands_[job].locks}];
}

void Packer::enqueue(std::size_t job) {
  Queue& queue = queue_of(job);
  if (!queue.empty()) fronts_.erase(*queue.begin());
  queue.emplace(-static_cast<std::ptrdiff_t>(demands_[job].devices), job);
  fronts_.insert(*queue.begin());
}

void Packer::dequeue(Priority priority) {
  Queue& queue = queue_of(priority.second);
  queue.erase(priority);
  fronts_.erase(priority);
  if (!queue.empty()) fronts_.insert(*queue.begin());
}

std::optional<std::size_t> Packer::free_group(std::size_t size) const {
  for (std::size_t first = 0; first + size <= is_busy_.size(); first += std::bit_ceil(size)) {
    const auto group = is_busy_.begin() + static_cast<std::ptrdiff_t>(first);
    if (std::count(group, group + static_cast<std::ptrdiff_t>(size), true) == 0) return first;
  }
  return std::nullopt;
}

std::optional<Packer::Grant> Packer::next() {
  if (!free_group(1)) return std::nullopt;
  std::set<std::string> reserved_locks = held_;
  for (const Priority& priority : fronts_) {
    const Demand& demand = demands_[priority.second];
    const bool is_locked = std::ranges::any_of(
        demand.locks, [&](const std::string& lock) { return reserved_locks.contains(lock); });
    if (const auto first = is_locked ? std::nullopt : free_group(demand.devices)) {
      const Grant grant{priority.second, *first};
      std::fill_n(is_busy_.begin() + static_cast<std::ptrdiff_t>(*first), demand.devices, true);
      held_.insert(demand.locks.begin(), demand.locks.end());
      dequeue(priority);
      return grant;
    }
    reserved_locks.insert(demand.locks.begin(), demand.locks.end());
  }
  return std::nullopt;
}

void Packer::release(const Grant& grant) {
  const Demand& demand = demands_[grant.job];
  std::fill_n(is_busy_.begin() + static_cast<std::ptrdiff_t>(grant.first), demand.devices, false);
  for (const std::string& lock : demand.locks) held_.erase(lock);
  for (const std::size_t follower : followers_[grant.job]) {
    if (--awaited_[follower] == 0) enqueue(follower);
  }
}

std::vector<std::vector<std::size_t>> Prerequisites::order(const std::vector<Slot>& slots) const {
  std::map<std::pair<const PlannedCase*, int>, std::size_t> places;
  for (const Slot& slot : slots) places.emplace(std::pair(slot.point, slot.repeat), places.size());

  std::vector<std::vector<std::size_t>> earlier;
  for (const Slot& slot : slots) {
    std::vector<const PlannedCase*> others = precedence_.next_smaller(*slot.point);
    others.push_back(precedence_.leader_of(*slot.point));
    earlier.emplace_back();
    for (const PlannedCase* other : others) {
      if (const auto place = places.find({other, slot.repeat}); place != places.end())
        earlier.back().push_back(place->second);
    }
  }
  return earlier;
}

std::vector<Slot> Prerequisites::with_leaders(Slot slot) const {
  std::vector<Slot> slots{slot};
  while (const PlannedCase* leader = precedence_.leader_of(*slots.front().point))
    slots.insert(slots.begin(), {leader, slot.repeat});
  return slots;
}

std::optional<RunResult> Prerequisites::result_of(Slot slot) const {
  const std::optional<store::RunDirectory> last = directory_.last_try(slot);
  return last ? last->stored() : std::nullopt;
}

std::optional<std::string> Prerequisites::reason_to_prune(Slot slot) const {
  for (const PlannedCase* smaller : precedence_.next_smaller(*slot.point)) {
    const std::optional<RunResult> result = result_of({smaller, slot.repeat});
    if (!result) continue;
    if (result->failure && result->failure->kind == FailureKind::oom)
      return fmt::format("{}{} ran out of memory", kPruned, smaller->id);
    if (result->reason.starts_with(kPruned)) return result->reason;
  }
  return std::nullopt;
}

Prerequisites::Decision Prerequisites::check(Slot slot) const {
  if (auto reason = reason_to_prune(slot)) return {std::move(reason)};
  const PlannedCase* leader = precedence_.leader_of(*slot.point);
  if (leader == nullptr) return {};

  std::optional<RunResult> result = result_of({leader, slot.repeat});
  if (!result || result->status != Status::ok)
    return {fmt::format("it goes on from {}, which did not pass", leader->id)};
  Decision decision{.facts = std::move(result->facts)};
  system::for_each_word(slot.point->plan, [&](const Word& word) {
    for (const auto& [kind, name] : word.parts()) {
      if (kind == Word::Kind::fact && !decision.facts.contains(name))
        decision.reason_to_skip = fmt::format("the log of {} names no {}", leader->id, name);
    }
  });
  return decision;
}

}  // namespace runbench::launch
