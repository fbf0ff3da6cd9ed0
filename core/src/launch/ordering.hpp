// Decides which runs may start next, given the free devices and the runs that they depend on.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "launch/executor.hpp"
#include "suite/selection.hpp"

namespace runbench::launch {

/// Decides which jobs share a pool of devices, and when. It starts nothing itself.
///
/// A job gets a group of neighbouring devices, aligned to its size rounded up to a power of two.
/// Larger jobs go first, and a later job starts early only if it takes no lock that an earlier one
/// waits for. So a job waits only for jobs at least as large, whose group it can then take, and no
/// job starves.
class Packer {
 public:
  struct Demand {
    std::size_t devices = 1;  ///< From 1 to the size of the pool.
    std::vector<std::string> locks;
    std::vector<std::size_t> after;  ///< Jobs that must have been released first.
  };
  struct Grant {
    std::size_t job = 0;    ///< Index into the demands.
    std::size_t first = 0;  ///< Index into the pool.
  };

  Packer(std::size_t pool_size, std::vector<Demand> demands);

  /// Returns a job that can start now, if there is one.
  std::optional<Grant> next();
  void release(const Grant& grant);

 private:
  /// The negated size and the index of a job, so that larger and then earlier jobs sort first.
  using Priority = std::pair<std::ptrdiff_t, std::size_t>;
  /// Waiting jobs with the same demand. While the first cannot start, no other can.
  using Queue = std::set<Priority>;

  std::optional<std::size_t> free_group(std::size_t size) const;
  Queue& queue_of(std::size_t job);
  void enqueue(std::size_t job);
  void dequeue(Priority priority);

  std::vector<Demand> demands_;
  std::vector<std::size_t> awaited_;  ///< How many jobs each must still come after.
  std::vector<std::vector<std::size_t>> followers_;
  std::map<std::pair<std::size_t, std::vector<std::string>>, Queue> queues_;
  std::set<Priority> fronts_;  ///< The first of each queue.
  std::vector<bool> is_busy_;
  std::set<std::string> held_;
};

/// Works out how a run depends on others, by following one or by being pruned after one.
class Prerequisites {
 public:
  explicit Prerequisites(const store::ResultDirectory& directory)
      : directory_(directory),
        precedence_(directory.sweep().plan.cases, directory.sweep().config) {}

  /// Returns, for each of the slots, the indices of those among them that must end first.
  std::vector<std::vector<std::size_t>> order(const std::vector<Slot>& slots) const;

  /// Returns the runs that this run follows, and then the run itself.
  std::vector<Slot> with_leaders(Slot slot) const;

  struct Decision {
    std::optional<std::string> reason_to_skip;
    std::map<std::string, std::string> facts;  ///< The facts of the run that it follows.
  };
  /// Decides whether the run is to be done. The runs before it must have ended.
  Decision check(Slot slot) const;

 private:
  std::optional<RunResult> result_of(Slot slot) const;
  std::optional<std::string> reason_to_prune(Slot slot) const;

  const store::ResultDirectory& directory_;
  suite::Precedence precedence_;
};

}  // namespace runbench::launch
