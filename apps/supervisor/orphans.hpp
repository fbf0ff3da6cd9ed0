// Ends a job's processes after both processes of its supervisor have been killed.
//
// A job is identified by its log's device and inode, which stay the same when the directory is
// moved, but not when it is copied. Its processes inherit that identity in a variable. A process
// that has replaced its environment is still found through its parent, or because it writes to the
// log's pipe. A file beside the log names that pipe while the job runs.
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

/// Sets the variable for the processes that this one starts from now on, and writes that file.
void mark_descendants(const char* log, int pipe);
/// Removes the file, once the job's tree has gone.
void remove_mark(const char* log);

/// Waits until no supervisor holds the log, then ends the job's processes. Returns whether all
/// ended.
bool end_orphans(const char* log, double grace);

}  // namespace runbench::supervisor
