#pragma once

#include <sys/types.h>

#include <atomic>

#include "log_pipe.hpp"
#include "orphans.hpp"
#include "process_tree.hpp"
#include "remote_probe.hpp"
#include "suspension.hpp"
#include "system/job_exit.hpp"

namespace runbench::supervisor {

struct JobSpec {
  LogPipe* log = nullptr;  ///< It takes both streams. If it is null, standard error does.
  const char* cwd;
  double timeout;  ///< In seconds; 0 for none.
  double grace;
  double silence;  ///< See `Events`.
  char** argv;
  RemoteProbe* probe = nullptr;  ///< It is null for a local job.
};

/// One job, from its start to the end of its tree. The caller is a subreaper with no other
/// children, and has every signal blocked.
///
/// The object lives in memory that `fork` shares, and is consistent between any two instructions.
/// So if the runner is killed, the guard, which inherits the tree, can continue with it.
class Job {
 public:
  /// `spec` must outlive it.
  explicit Job(const JobSpec& spec) : spec_(spec) {}

  /// Makes this process copy the job's output to its log from now on.
  void copy_output() const {
    if (spec_.log != nullptr) spec_.log->copy_in_background();
  }

  /// Starts the job, and watches it and runbench's requests until it has ended or must end.
  void run();
  /// Decides why the job ends, unless that has been decided.
  void decide_ending(system::Ending ending);

  /// Returns whether the job has ended by itself and left processes behind.
  bool has_leftovers() { return ending_ == system::Ending::by_itself && reaper_.reap(); }
  /// Ends the whole tree, and waits for it. Call it once the ending has been decided.
  void clean_up();

  /// Flushes the log first, so that the record holds for all output so far.
  system::JobExit exit() const;

 private:
  int output() const;
  void start();
  bool has_stalled(SuspensionWatch& suspension) const;
  [[noreturn]] void become_job(const char* program, pid_t parent);
  void fail_to(const char* action, const char* what);

  struct StartError {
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
  StartError start_error_{};
  system::Ending ending_ = system::Ending::cancelled;
  std::atomic<bool> is_decided_ = false;
  EndedProcesses ended_;
};

}  // namespace runbench::supervisor
