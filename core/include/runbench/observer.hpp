#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/results.hpp"

namespace runbench {

/// Identifies the run that an event is about.
struct RunLabel {
  std::string case_id;
  int repeat = 1;          ///< From 1.
  std::size_t number = 0;  ///< From 1, among the runs of this call.
  std::size_t total = 0;
  /// This is set in `ab` and `bisect`, where `number` and `total` count within a round.
  std::string variant;
};

/// The state of a run, as far as its log has been read.
struct RunProgress {
  std::optional<std::int64_t> step;  ///< The highest so far.
  Figures latest;                    ///< Each metric's last value.
  std::string devices;               ///< As in `0,1`; empty if runbench chose none.
  std::vector<std::string> output;   ///< The trainer's new lines, if the suite sets `follow`.
};

/// Receives the library's events, on the thread that called the library. By default it ignores
/// them.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Reports a useful fact, such as a value from the environment or where the results go.
  virtual void note(const std::string& /*message*/) {}
  virtual void warning(const std::string& /*message*/) {}

  virtual void run_started(const RunLabel& /*run*/) {}
  /// The run is now a job in Slurm's queue, and goes on even if this process dies.
  virtual void run_queued(const RunLabel& /*run*/, const std::string& /*job_id*/) {}
  /// Called about twice a second during a run, or under Slurm after each query of the queue.
  virtual void run_progressed(const RunLabel& /*run*/, const RunProgress& /*progress*/) {}
  /// Called after the result is stored. A run that is retried starts and finishes again.
  virtual void run_finished(const RunLabel& /*run*/, const RunResult& /*result*/) {}
};

}  // namespace runbench
