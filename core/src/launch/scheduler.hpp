#pragma once

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "launch/code/code_watch.hpp"
#include "launch/event_queue.hpp"
#include "launch/executor.hpp"
#include "launch/prerequisites.hpp"

namespace runbench::launch {

/// Decides which runs are still to do and when each one starts, and stores their results. It runs
/// as many at once as the executor has room for.
class Scheduler {
 public:
  /// Returns whether a case whose runs have all ended is worse than the baseline.
  using RegressionCheck = std::function<bool(const PlannedCase&)>;

  /// What is checked after each run. The members may be empty.
  struct Checks {
    RegressionCheck has_regressed;
    CodeWatch* code = nullptr;
  };

  /// The arguments must outlive the scheduler. `events` is the context's observer.
  Scheduler(const Context& context, Executor& executor, EventQueue& events)
      : context_(context), executor_(executor), events_(events) {}

  /// Returns the result of the slot's last try, if that try has ended. If an earlier runbench died
  /// before it stored the result, the logs are read, so a job that finished is not run again.
  std::optional<RunResult> recover(Slot slot);

  /// Returns the slots that never started, were interrupted or skipped, or still have a job.
  std::vector<Slot> remaining(std::vector<Slot> slots, bool retry_failed = false);

  /// Runs the set-up on the calling thread, and returns its result.
  RunResult run_set_up();

  /// Runs the slots in the given order. With `fail_fast`, it stops at a failure or a regression. If
  /// a run cannot be started or stored, the runs beside it finish before the error is thrown.
  /// Returns false if no further run may start, because the code changed or a process survived.
  bool run(std::vector<Slot> slots, const Prerequisites& prerequisites, int device_lock,
           const Checks& checks);

 private:
  class Batch;

  Executor::Wait skip(const Attempt& attempt, const std::string& reason);
  RunResult save(Slot slot, RunResult result) const;

  const Context& context_;
  Executor& executor_;
  EventQueue& events_;
  std::set<std::pair<const PlannedCase*, int>> reattached_;
};

}  // namespace runbench::launch
