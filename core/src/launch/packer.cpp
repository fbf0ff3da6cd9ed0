#include "launch/packer.hpp"

#include <algorithm>
#include <bit>

namespace runbench::launch {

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

}  // namespace runbench::launch
