#pragma once

#include <sys/types.h>

#include <array>

namespace runbench::supervisor {

/// Has the kernel send SIGTERM to a process group when the last process that holds this has died,
/// by whatever means. `fork` shares it, and `exec` lets go of it.
///
/// A parent-death signal would not do: it comes when the keeper alone dies, and the guard could
/// then not tell a job that finished from one that answered the signal with success.
class KillOnExit {
 public:
  KillOnExit();

  /// Makes only system calls, so it may follow a `vfork`.
  void aim_at(pid_t group) const;

 private:
  std::array<int, 2> ends_{-1, -1};
};

}  // namespace runbench::supervisor
