#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace runbench::supervisor {

/// Serves the in-job probe on a host that cannot see the run's directory. It gives the job the
/// probe's hook in a temporary directory, and sends what the probe writes to standard output.
class RemoteProbe {
 public:
  /// Writes the hook's files and sets the variables that load them. If there are no files, or if
  /// they cannot be written, the job runs without the probe.
  explicit RemoteProbe(const std::map<std::string, std::string>& hook);

  /// Sends as much of what is new as standard output accepts without waiting.
  void send_news() { send(false); }
  /// Sends the rest, and removes the directory. Call it when the job's processes have ended.
  void finish();

 private:
  void send(bool may_wait);

  std::filesystem::path directory_;
  std::map<std::string, std::int64_t> sent_;  ///< The bytes of each file that have been sent.
};

}  // namespace runbench::supervisor
