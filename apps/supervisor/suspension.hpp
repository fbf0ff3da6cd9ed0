#pragma once

#include <optional>
#include <vector>

#include "process_tree.hpp"

namespace runbench::supervisor {

/// Measures how long a job is suspended: because its processes are stopped, as by SIGSTOP, or
/// because the supervisor is stopped with them, as by `scontrol suspend` or `docker pause`.
class SuspensionWatch {
 public:
  /// Chooses the processes to watch. One that has used little of the job's CPU time is a helper,
  /// and stopping it does not suspend the job.
  void watch(std::vector<Process> tree);
  /// Checks whether any of those processes is stopped.
  void check();
  /// Adds a time for which the supervisor itself did not run.
  void add_frozen(double seconds);

  /// Returns the total length of the suspensions that have ended.
  double ended_seconds() const { return ended_seconds_; }
  /// Returns the length of the present suspension, or 0.
  double present_seconds() const { return since_ ? now_seconds() - *since_ : 0; }
  /// Returns whether the job has been suspended at any time since the last call.
  bool was_suspended();

 private:
  std::vector<Process> watched_;
  std::optional<double> since_;
  double ended_seconds_ = 0;
  bool has_resumed_ = false;
};

}  // namespace runbench::supervisor
