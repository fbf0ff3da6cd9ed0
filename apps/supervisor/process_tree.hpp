// The descendants of this process. It must be a subreaper, so that no daemon can leave the tree.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace runbench::supervisor {

/// Not "runbench", so that `pkill -9 runbench` leaves the supervisor to clean up.
constexpr const char* kProcessName = "rb-supervisor";

struct Descendant {
  pid_t pid = 0;
  pid_t parent = 0;
  std::uint64_t started = 0;  ///< With the pid, it identifies a process for good.
  double cpu_seconds = 0;
  bool is_stopped = false;  ///< By a signal, when it was found.
};

/// The living ones, found by walking /proc.
std::vector<Descendant> descendants();

bool is_stopped_now(const Descendant& process);

/// Does nothing if the pid has since gone to another process.
void send_signal(const Descendant& target, int signal);

/// Private resident memory of all, plus the largest share of files and shared memory of any one.
double resident_bytes(const std::vector<Descendant>& tree);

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
  /// Stops the watched child, and waits until it has stopped or exited. A status after that is
  /// the child's own doing, and no answer to a signal. `end_tree` lets it go on.
  void freeze();

  std::optional<int> status() const;

 private:
  static constexpr int kRunning = -1;

  std::atomic<pid_t> watched_ = 0;
  std::atomic<int> status_ = kRunning;
};

struct Sweep {
  int terminated = 0;
  int killed = 0;
  int survivors = 0;
};

/// Sends SIGTERM to the whole tree, and after `grace` seconds SIGKILL until nothing is left.
Sweep end_tree(Reaper& reaper, double grace);

/// The same for processes that are not our children: those that `is_marked` picks, and their
/// descendants. Another supervisor is left to finish by itself.
Sweep end_marked(const std::function<bool(pid_t)>& is_marked, double grace);

/// Whether the process was started with that `NAME=VALUE` in its environment.
bool has_variable(pid_t pid, const std::string& variable);

/// On a clock that never jumps.
double now_seconds();

}  // namespace runbench::supervisor
