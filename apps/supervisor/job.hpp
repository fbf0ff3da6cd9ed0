#pragma once

#include <sys/types.h>

#include <atomic>

#include "kill_on_exit.hpp"
#include "log_pipe.hpp"
#include "process_tree.hpp"
#include "suspension.hpp"
#include "system/job_exit.hpp"

namespace runbench::supervisor {

struct JobSpec {
  LogPipe* log = nullptr;  ///< Takes both of its streams. With none, standard error does.
  const char* cwd;
  double timeout;  ///< In seconds; 0 for none.
  double grace;
  double silence;  ///< See `Events`.
  char** argv;
};

/// One job, from its start to the end of its tree. The caller is a subreaper with no other
/// children, and has every signal blocked.
///
/// It lies in memory that `fork` shares, and is sound between any two instructions. So if the
/// process that runs it is killed, the parent that inherits the tree can go on with it.
class Job {
 public:
  /// `spec` must outlive it.
  explicit Job(const JobSpec& spec) : spec_(spec) {}

  /// Has this process copy the job's output to its log from now on.
  void copy_output() const;

  /// Starts the job, and watches it and the lifeline until it has ended or must end.
  void run();
  /// Decides why the job ends, unless that has been decided.
  void settle(system::Ending ending);

  /// Whether it has ended by itself, but not all of its processes have.
  bool has_strays();
  /// Once it is settled. Returns when the whole tree has gone.
  void clear_up();

  /// Flushes the log first, so that the record holds for all output so far.
  system::JobExit exit() const;

 private:
  void start();
  bool has_stalled(SuspensionWatch& suspension) const;
  [[noreturn]] void become_job(const char* program, pid_t parent);
  void fail_to(const char* action, const char* what);

  struct Obstacle {
    const char* action;
    const char* what;
    int error;
  };

  const JobSpec& spec_;
  Reaper reaper_;
  KillOnExit kill_on_exit_;
  double started_ = 0;
  double wall_seconds_ = 0;
  double suspended_seconds_ = 0;
  double peak_bytes_ = 0;
  Obstacle obstacle_{};  ///< Why it was not started.
  system::Ending ending_ = system::Ending::cancelled;
  std::atomic<bool> is_settled_ = false;
  Sweep sweep_;
};

}  // namespace runbench::supervisor
