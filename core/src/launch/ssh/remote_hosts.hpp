#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "launch/ssh/check_hosts.hpp"
#include "runbench/observer.hpp"
#include "store/run_directory.hpp"
#include "system/bindings.hpp"
#include "system/process.hpp"

namespace runbench::ssh {

/// The hosts of one run. Its arguments must outlive it.
class RemoteHosts {
 public:
  RemoteHosts(const Plan& plan, const store::RunDirectory& directory,
              const system::Bindings& bindings, double grace, Observer& observer);
  RemoteHosts(const RemoteHosts&) = delete;
  RemoteHosts& operator=(const RemoteHosts&) = delete;
  ~RemoteHosts();

  /// Checks every host, and then gives each the supervisor and the plan's copies. Unless it returns
  /// true, it was stopped or has recorded a cause.
  bool prepare(const std::stop_token& stop);

  /// Starts a command on its host, under the supervisor there.
  std::unique_ptr<system::Process> start(const Command& command, double timeout) const;
  /// Stores how it ended, and tells whether it succeeded.
  bool finish(const Command& command, system::Process& process) const;

  /// Has the plan's hosts watch for the processes that a trainer such as mpirun starts on them.
  /// Returns the variable that marks those, for the trainer's environment.
  std::pair<std::string, std::string> start_reapers();
  /// If the connection to one of them is lost, it records that cause and returns false.
  bool reapers_answer();
  /// Has them end whatever is left, and waits for that.
  void stop_reapers();

 private:
  struct RemoteReaper {
    std::string host;
    std::unique_ptr<system::Process> process;
  };

  std::optional<Failure> check_and_copy(const std::stop_token& stop);
  std::unique_ptr<system::Process> connect(const std::string& host, system::RemoteJob job,
                                           const Command& logged_as) const;
  Failure lost(const std::string& host, const Command& logged_as) const;

  const Plan& plan_;
  const store::RunDirectory& directory_;
  const system::Bindings& bindings_;
  double grace_;
  Observer& observer_;
  Link link_;
  std::vector<Host> hosts_;
  std::vector<RemoteReaper> reapers_;
};

}  // namespace runbench::ssh
