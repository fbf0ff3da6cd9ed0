// The descendants of this process. It must be a subreaper, so that no daemon can leave the tree.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace runbench::supervisor {

/// The name does not contain "runbench", so that `pkill -9 runbench` leaves the supervisor to clean
/// up.
constexpr const char* kProcessName = "rb-supervisor";

struct Process {
  pid_t pid = 0;
  pid_t parent = 0;
  std::uint64_t started = 0;  ///< With the pid, it identifies the process uniquely.
  double cpu_seconds = 0;
  bool is_stopped = false;  ///< A signal had stopped it when it was found.
};

/// Returns the living descendants of this process, by walking /proc.
std::vector<Process> descendants();

bool is_stopped_now(const Process& process);
bool is_shell(const Process& process);

inline sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : signals) ::sigaddset(&set, signal);
  return set;
}

/// Does nothing if the pid has since gone to another process.
void send_signal(const Process& target, int signal);

/// Returns the private resident memory of all, plus the largest shared memory of any one process.
double resident_bytes(const std::vector<Process>& tree);

/// Collects the children that have exited, and remembers the status of one of them. That status
/// is at all times either here or still with the child, so a process that shares this object and
/// inherits the children cannot miss it.
class Reaper {
 public:
  void watch(pid_t child) { watched_ = child; }

  /// Returns whether any child is left.
  bool reap();
  /// Reaps until none is left, or the time is up. SIGCHLD must be blocked.
  bool wait_for_all(double seconds);
  /// Stops the watched child, and waits until it has stopped or exited. A status that is known
  /// then is not a reaction to a later signal. `end_tree` continues the child.
  void freeze();

  std::optional<int> status() const {
    return status_ == kRunning ? std::nullopt : std::optional<int>(status_);
  }
  /// Returns whether the watched child has exited, and no other process is known to have run.
  bool ran_alone() const { return is_childless_ && !has_reaped_others_; }

 private:
  static constexpr int kRunning = -1;

  std::atomic<pid_t> watched_ = 0;
  std::atomic<int> status_ = kRunning;
  std::atomic<bool> is_childless_ = false;
  std::atomic<bool> has_reaped_others_ = false;
};

struct EndedProcesses {
  int terminated = 0;
  int killed = 0;
  int survivors = 0;
};

/// Sends SIGTERM to the whole tree, and after `grace` seconds SIGKILL until nothing is left.
EndedProcesses end_tree(Reaper& reaper, double grace);

/// Does the same for processes that are not our children: those that `is_marked` picks, and their
/// descendants. Another supervisor is left to finish by itself.
EndedProcesses end_marked(const std::function<bool(pid_t)>& is_marked, double grace);

/// Returns whether the process was started with that `NAME=VALUE` in its environment.
bool has_variable(pid_t pid, const std::string& variable);

/// Returns the time on a monotonic clock.
double now_seconds();

}  // namespace runbench::supervisor
