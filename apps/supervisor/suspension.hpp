#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "process_tree.hpp"

namespace runbench::supervisor {

/// Measures how long a job is suspended: because its processes are stopped, as by SIGSTOP, or
/// because the supervisor is stopped with them, as by `scontrol suspend` or `docker pause`.
class SuspensionWatch {
 public:
  /// Chooses the processes to watch. One that has used little of the job's CPU time is a helper,
  /// and stopping it does not suspend the job.
  void watch(std::vector<Process> tree) {
    constexpr std::size_t kMostWatched = 8;  // `check` must stay cheap.
    constexpr double kHelpersShare = 0.1;
    constexpr double kStartUpSeconds = 0.1;
    double busiest = 0;
    for (const Process& process : tree) busiest = std::max(busiest, process.cpu_seconds);
    std::erase_if(tree, [&](const Process& process) {
      return process.cpu_seconds + kStartUpSeconds < busiest * kHelpersShare;
    });
    std::ranges::sort(tree, std::greater{}, [](const Process& process) {
      return std::pair(process.is_stopped, process.cpu_seconds);
    });
    tree.resize(std::min(tree.size(), kMostWatched));
    watched_ = std::move(tree);
  }

  /// Checks whether any of those processes is stopped.
  void check() {
    if (std::ranges::any_of(watched_, is_stopped_now)) {
      if (!since_) since_ = now_seconds();
    } else if (since_) {
      ended_seconds_ += present_seconds();
      since_.reset();
      has_resumed_ = true;
    }
  }

  /// Adds a time for which the supervisor itself did not run.
  void add_frozen(double seconds) {
    if (seconds <= 0) return;
    ended_seconds_ += seconds;
    if (since_) *since_ += seconds;
    has_resumed_ = true;
  }

  /// Returns the total length of the suspensions that have ended.
  double ended_seconds() const { return ended_seconds_; }
  /// Returns the length of the present suspension, or 0.
  double present_seconds() const { return since_ ? now_seconds() - *since_ : 0; }
  /// Returns whether the job has been suspended at any time since the last call.
  bool was_suspended() { return std::exchange(has_resumed_, false) || since_.has_value(); }

 private:
  std::vector<Process> watched_;
  std::optional<double> since_;
  double ended_seconds_ = 0;
  bool has_resumed_ = false;
};

}  // namespace runbench::supervisor
