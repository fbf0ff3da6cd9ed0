#pragma once

#include <optional>

#include "system/job_exit.hpp"

namespace runbench::supervisor {

/// Waits for a child's exit, a signal to stop, or word on the lifeline. Signals must be blocked.
class Events {
 public:
  /// Unless `silence` is 0, that many seconds without a heartbeat end the job too: a connection
  /// that is lost is not closed.
  explicit Events(double silence);

  /// Why the job should end, if anything says so within the time. It may return early.
  std::optional<system::Ending> wait(double seconds);

  /// For how long this process was stopped or frozen during the last wait.
  double frozen_seconds() const { return frozen_seconds_; }

 private:
  std::optional<system::Ending> read_lifeline();

  int signals_;
  double silence_;
  double last_heard_;
  double frozen_seconds_ = 0;
};

}  // namespace runbench::supervisor
