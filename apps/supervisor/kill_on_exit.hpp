#pragma once

#include <sys/types.h>

#include <array>

namespace runbench::supervisor {

/// Makes the kernel send SIGTERM to a process group when the last process that holds this object
/// has died. `fork` shares the object, and `exec` releases it.
///
/// A parent-death signal would also come when only the runner dies. The guard could then not tell a
/// job that finished from one that handled the signal and exited with 0.
class KillOnExit {
 public:
  KillOnExit();

  /// Makes only system calls, so it may follow a `vfork`.
  void set_target(pid_t group) const;

 private:
  std::array<int, 2> ends_{-1, -1};
};

}  // namespace runbench::supervisor
