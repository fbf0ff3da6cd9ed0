// Receives runbench's requests on standard input, or passes them on to another host.
#pragma once

#include <optional>

#include "log_pipe.hpp"
#include "system/job_exit.hpp"

namespace runbench::supervisor {

/// Waits for a child's exit, a signal to stop, or a request on standard input. Signals must be
/// blocked.
class Events {
 public:
  /// Unless `silence` is 0, that many seconds without a heartbeat also end the job, because a lost
  /// connection is never closed.
  explicit Events(double silence);

  /// Waits for at most that long, and returns a reason to end the job if one has come.
  std::optional<system::Ending> wait(double seconds);

  /// Returns how long this process was stopped or frozen during the last wait.
  double frozen_seconds() const { return frozen_seconds_; }

 private:
  std::optional<system::Ending> read_requests();

  int signals_;
  double silence_;
  double last_heard_;
  double frozen_seconds_ = 0;
};

/// Runs an ssh client to its end, with `log` as its standard error. The client gets this process's
/// standard input, and after the first line a heartbeat every second. So the job on the other host
/// goes on while runbench is suspended, and still ends when runbench dies.
void relay(char** client, LogPipe& log);

}  // namespace runbench::supervisor
