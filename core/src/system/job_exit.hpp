// The contract between the core and the supervisor, which is started as
//
//   runbench-supervisor LOG EXIT_FILE CWD TIMEOUT_SECONDS GRACE_SECONDS PROGRAM [ARGUMENT...]
//
// with the job's environment and a timeout of 0 for none. A byte on its standard input, or the end
// of that input, ends the job. Until the job's tree has gone, it copies the job's output to
// LOG, holds a shared lock on LOG, and keeps `kHeldDescriptor` open. It exits with 0 if the job
// succeeded, and prints only if it cannot write one of the two files.
//
// If both of its processes are killed, what is left of the job is ended by
//
//   runbench-supervisor --orphans LOG GRACE_SECONDS
//
// which first waits for that lock, and exits with 0 unless a process survives.
//
// On another host, or to do without files, it is started as
//
//   runbench-supervisor --remote
//
// The first line of standard input is then a `RemoteJob` in JSON, so that no secret shows in a list
// of processes. The job's output goes to standard error, and the `JobExit` to standard output.
// The probe's files come before it there, as lines that each hold a `ProbePiece`.
//
// The ssh client that reaches that host is started as
//
//   runbench-supervisor --relay LOG CLIENT [ARGUMENT...]
//
// which passes its standard input and output on, adds the heartbeats, and copies the client's
// standard error to LOG. It exits with 0 unless some of that was lost.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/detail/codec.hpp"

namespace runbench::system {

constexpr char kCancelByte = 'c';
constexpr char kStallByte = 's';      ///< Ignored if the job has been suspended since the last one.
constexpr char kHeartbeatByte = 'h';  ///< Never ends the job.

/// The job does not inherit it. It carries the locks on the job's devices.
constexpr int kHeldDescriptor = 3;

/// A shell that a successful job leaves behind may print `Terminated` while the supervisor ends its
/// commands. The supervisor then adds this line to the job's output first.
constexpr const char* kCleanupNotice =
    "runbench: the job has finished, so a 'Terminated' below is about a process that it left "
    "behind";

constexpr const char* kOrphansFlag = "--orphans";
constexpr const char* kRelayFlag = "--relay";
constexpr const char* kRemoteFlag = "--remote";

struct RemoteJob {
  /// With none, it starts nothing. When its standard input says so, it ends the processes that have
  /// `mark` in their environment, however they came to that host.
  std::vector<std::string> argv;
  std::string mark;  ///< `NAME=VALUE`.
  std::map<std::string, std::string> env;
  std::vector<std::string> unset;
  std::string cwd;
  double timeout = 0;
  double grace = 0;
  double silence = 0;  ///< With no heartbeat for this many seconds, the connection counts as lost.
  std::map<std::string, std::string> probe_hook;  ///< The text of each of its files, by name.
};

RUNBENCH_FIELDS(RemoteJob, argv, mark, env, unset, cwd, timeout, grace, silence, probe_hook);

/// A part of one of the probe's files. Its line holds this mark and then its JSON.
constexpr const char* kProbePieceMark = "runbench-probe ";
struct ProbePiece {
  std::string file;
  std::int64_t offset = 0;
  std::string bytes;
};

RUNBENCH_FIELDS(ProbePiece, file, offset, bytes);

/// Why a job ended.
enum class Ending {
  by_itself,
  not_started,
  timeout,
  stalled,
  cancelled,  ///< On request, or because runbench or the supervisor was killed.
};

/// The contents of EXIT_FILE.
struct JobExit {
  Ending ending = Ending::by_itself;
  int code = 0;  ///< The exit code, if no signal ended it.
  int signal = 0;
  std::string error;  ///< Why it was not started.
  double wall_seconds = 0;
  double suspended_seconds = 0;  ///< The part of `wall_seconds` in which the job was stopped.
  double cpu_seconds = 0;        ///< Of the whole tree, user and system.
  double peak_bytes = 0;         ///< Resident memory of the whole tree.
  double log_bytes = 0;          ///< The size of LOG; 0 if there is none.
  std::string log_error;         ///< Why some of the job's output is not in LOG.
  int strays = 0;                ///< Processes that outlived a job that ended by itself.
  int killed = 0;                ///< Processes that ignored SIGTERM.
  int survivors = 0;             ///< Processes that not even SIGKILL ended.
  bool ran_alone = false;  ///< The job's first process waited for no other, and left none behind.

  bool succeeded() const { return ending == Ending::by_itself && code == 0 && signal == 0; }
};

constexpr auto names(detail::Spelling /*tag*/, Ending /*ending*/) {
  return std::array{"by_itself", "not_started", "timeout", "stalled", "cancelled"};
}

RUNBENCH_FIELDS(JobExit, ending, code, signal, error, wall_seconds, suspended_seconds, cpu_seconds,
                peak_bytes, log_bytes, log_error, strays, killed, survivors, ran_alone);

}  // namespace runbench::system
