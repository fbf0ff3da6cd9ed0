#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "formats/files.hpp"
#include "system/environment.hpp"

namespace runbench::system {

/// A child in a session of its own. Its standard input and output are one socket, so it can tell
/// when this process dies, and this process can tell when it and its heirs are gone.
class Process {
 public:
  static constexpr int kDiscard = -1;
  static constexpr int kMerge = -2;

  /// `argv[0]` is the program's path. `errors` is the descriptor for its standard error, or one of
  /// the two above. Unless `held` is negative, the child gets it as `kHeldDescriptor`.
  Process(const std::vector<std::string>& argv, const Environment& env, int errors = kDiscard,
          int held = -1);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Closes the child's input and waits for it.
  ~Process();

  /// Safe from any thread, and harmless once the child has gone.
  void send(char byte) const noexcept;
  /// The same for text of any length, which waits for the child to take it.
  void send(std::string_view text) const noexcept;

  /// Gathers output for up to `limit`. Returns true once there can be no more.
  bool read_for(std::chrono::milliseconds limit);
  const std::string& output() const { return output_; }

  /// Gathers all its output, and tells whether it exited with 0. It is killed at the deadline, or
  /// on request.
  bool finish(std::chrono::steady_clock::time_point deadline, const std::stop_token& stop = {});

  /// Kills the child's process group.
  void kill() const noexcept;
  /// Closes the child's input, waits, and tells whether it exited with 0.
  bool wait() noexcept;
  /// Has `wait` call this, which must not throw, if a signal has ended the child.
  void if_killed(std::function<void()> clear_up) { clear_up_ = std::move(clear_up); }

 private:
  formats::Descriptor socket_;
  pid_t pid_ = -1;
  std::string output_;
  std::function<void()> clear_up_;
};

/// Opens a log for a child's standard error, with the lock that a supervisor would hold. The lock
/// lasts until the child has gone, even if this process dies first.
formats::Descriptor open_locked_log(const std::filesystem::path& log);

/// Whether any process holds that lock.
bool is_locked(const std::filesystem::path& log);

/// The output of a quick query such as `git rev-parse`. Nothing if the program is missing, fails,
/// or outlasts `limit`.
std::optional<std::string> capture(std::vector<std::string> argv,
                                   const Environment& env = current_environment(),
                                   std::chrono::seconds limit = std::chrono::seconds(30));

}  // namespace runbench::system
