#include "kill_on_exit.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

namespace runbench::supervisor {

KillOnExit::KillOnExit() {
  if (::pipe2(ends_.data(), O_CLOEXEC) != 0) ends_ = {-1, -1};
}

/// Closing one end of a pipe is an event on the other, and either may be closed first.
void KillOnExit::set_target(pid_t group) const {
  for (const int end : ends_) {
    ::fcntl(end, F_SETOWN, -group);
    ::fcntl(end, F_SETSIG, SIGTERM);
    ::fcntl(end, F_SETFL, O_ASYNC);
  }
}

}  // namespace runbench::supervisor
