#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "formats/files.hpp"
#include "system/environment.hpp"

namespace runbench::system {

/// A child in a session of its own. Its standard input and output are one socket, so it can tell
/// when this process dies, and this process can tell when it and its heirs are gone.
class Process {
 public:
  /// `argv[0]` is the program's path. Its standard error is discarded.
  Process(const std::vector<std::string>& argv, const Environment& env);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Closes the child's input and waits for it.
  ~Process();

  /// Safe from any thread, and harmless once the child has gone.
  void send(char byte) const noexcept;

  /// Gathers output for up to `limit`. Returns true once there can be no more.
  bool read_for(std::chrono::milliseconds limit);
  const std::string& output() const { return output_; }

  /// Kills the child's process group.
  void kill() const noexcept;
  /// Closes the child's input, waits, and tells whether it exited with 0.
  bool wait() noexcept;

 private:
  formats::Descriptor socket_;
  pid_t pid_ = -1;
  std::string output_;
};

/// The output of a quick query such as `git rev-parse`. Nothing if the program is missing, fails,
/// or outlasts `limit`.
std::optional<std::string> capture(std::vector<std::string> argv,
                                   const Environment& env = current_environment(),
                                   std::chrono::seconds limit = std::chrono::seconds(30));

}  // namespace runbench::system
