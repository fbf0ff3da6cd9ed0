#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/results.hpp"

namespace runbench {

/// Which run an event is about.
struct RunLabel {
  std::string case_id;
  int repeat = 1;          ///< From 1.
  std::size_t number = 0;  ///< From 1, among the runs of this call.
  std::size_t total = 0;
  std::string variant;  ///< In `ab` and `bisect`, whose numbers count within a round.
};

/// How a run stands, as far as its log has been read.
struct RunProgress {
  std::optional<std::int64_t> step;  ///< The highest so far.
  Figures latest;                    ///< Each metric's last value.
  std::string devices;               ///< As in `0,1`; empty if runbench chose none.
  std::vector<std::string> output;   ///< If the suite says `follow`, the trainer's new lines.
};

/// Hears what the library is doing, on the thread that called it. The base class ignores it all.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Worth knowing: a value taken from the environment, or where the results go.
  virtual void note(const std::string& /*message*/) {}
  virtual void warning(const std::string& /*message*/) {}

  virtual void run_started(const RunLabel& /*run*/) {}
  /// The run is now a job in Slurm's queue, and goes on even if this process dies.
  virtual void run_queued(const RunLabel& /*run*/, const std::string& /*job_id*/) {}
  /// About twice a second while it runs; under Slurm, after each look at the queue.
  virtual void run_progressed(const RunLabel& /*run*/, const RunProgress& /*progress*/) {}
  /// Called once the result is stored. A run that is tried again starts and finishes again.
  virtual void run_finished(const RunLabel& /*run*/, const RunResult& /*result*/) {}
};

}  // namespace runbench
