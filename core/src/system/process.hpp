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

/// A child process in a session of its own. Its standard input and output are one socket, so the
/// child notices when this process dies, and this process notices when the child and its
/// descendants have all exited.
class Process {
 public:
  static constexpr int kDiscard = -1;
  static constexpr int kMerge = -2;

  /// `argv[0]` is the program's path. `errors` is the descriptor for the child's standard error, or
  /// `kDiscard`, or `kMerge` for its standard output. If `held` is not negative, the child inherits
  /// that descriptor as `kHeldDescriptor`.
  Process(const std::vector<std::string>& argv, const Environment& env, int errors = kDiscard,
          int held = -1);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Closes the child's input and waits for it.
  ~Process();

  /// Sends a byte without blocking. Any thread may call this, even after the child has exited.
  void send(char byte) const noexcept;
  /// Sends text of any length, and blocks until the socket has accepted it.
  void send(std::string_view text) const noexcept;

  /// Waits for up to `limit` and reads what has arrived. Returns true at the end of the output.
  bool read_for(std::chrono::milliseconds limit);
  const std::string& output() const { return output_; }
  /// Forgets the first bytes of the output.
  void discard_output(std::size_t size) { output_.erase(0, size); }

  /// Reads all output, and returns whether the child exited with 0. It kills the child at the
  /// deadline or on a stop request.
  bool finish(std::chrono::steady_clock::time_point deadline, const std::stop_token& stop = {});

  /// Kills the child's process group.
  void kill() const noexcept;
  /// Closes the child's input, waits for it, and returns whether it exited with 0.
  bool wait() noexcept;
  /// Sets a function that `wait` calls if a signal ended the child. The function must not throw.
  void if_killed(std::function<void()> clean_up) { clean_up_ = std::move(clean_up); }

 private:
  formats::Descriptor socket_;
  pid_t pid_ = -1;
  std::string output_;
  std::function<void()> clean_up_;
};

/// Opens a log for a child's standard error, and takes the lock that a supervisor would hold. The
/// lock lasts until the child has exited, even if this process dies first.
formats::Descriptor open_locked_log(const std::filesystem::path& log);

/// Returns whether any process holds that lock.
bool is_locked(const std::filesystem::path& log);

/// Runs a short command such as `git rev-parse`, and returns its output. Returns nothing if the
/// program is missing, fails, or takes longer than `limit`.
std::optional<std::string> capture(std::vector<std::string> argv,
                                   const Environment& env = current_environment(),
                                   std::chrono::seconds limit = std::chrono::seconds(30));

/// Returns this process's environment without the variables that git sets for a hook, which would
/// make every git command use the hook's repository.
Environment git_environment();

/// Returns git's output without its last newline, or nothing if git is missing or fails.
std::optional<std::string> ask_git(const std::filesystem::path& directory,
                                   std::vector<std::string> arguments);

/// Returns 16 random hexadecimal digits, which identify one run's jobs and processes.
std::string unique_token();

}  // namespace runbench::system
