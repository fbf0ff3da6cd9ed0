// Checks other hosts, copies to them, and runs commands there.
#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "runbench/observer.hpp"
#include "runbench/plugin/error.hpp"
#include "store/run_directory.hpp"
#include "system/bindings.hpp"
#include "system/environment.hpp"
#include "system/process.hpp"

namespace runbench::ssh {

/// How hosts are reached.
struct Connection {
  std::string config;
  double timeout = 0;
  const system::Environment& environment;

  /// Returns the command that runs a POSIX script on the host, whatever its login shell is.
  std::vector<std::string> command(const std::string& host, const std::string& script) const;
};

struct Host {
  std::string name;
  std::optional<Error> problem;  ///< Why it cannot be used.
  std::string supervisor;        ///< The path on the host for this build of the supervisor.
  bool has_supervisor = false;
  bool is_occupied = false;  ///< Its problem is a survivor, so `resume` does the run again.
};

/// Reads what the script of `check_hosts` printed on a host.
Host read_answers(const std::string& name, const std::string& output);

/// Asks all the hosts at once whether they have what runbench needs. It changes nothing on them.
std::vector<Host> check_hosts(const std::vector<std::string>& names, const Connection& connection,
                              const std::stop_token& stop);

/// Replaces the first word, ssh or rsync, with its path. Throws if this machine lacks the program.
std::vector<std::string> with_program_path(std::vector<std::string> argv,
                                           const system::Environment& env);

/// Runs the parts of one run that happen on other hosts. The arguments must outlive this object.
class RemoteHosts {
 public:
  RemoteHosts(const Plan& plan, const store::RunDirectory& directory,
              const system::Bindings& bindings, double grace, Observer& observer);
  RemoteHosts(const RemoteHosts&) = delete;
  RemoteHosts& operator=(const RemoteHosts&) = delete;
  ~RemoteHosts();

  /// Checks every host, and then gives each the supervisor and the plan's copies. Returns false if
  /// it was stopped, or if it has recorded a failure in the run's directory.
  bool prepare(const std::stop_token& stop);

  /// Starts a command on its host, under the supervisor there.
  std::unique_ptr<system::Process> start(const Command& command, double timeout) const;
  /// Stores the parts of the probe's files that have arrived from that command.
  void receive_probe_files(system::Process& process) const;
  /// Stores how that command ended, and returns whether it succeeded.
  bool finish(const Command& command, system::Process& process) const;

  /// Starts a reaper on each host, which ends the processes that a trainer such as mpirun leaves
  /// there. Returns the variable that marks those processes, for the trainer's environment.
  std::pair<std::string, std::string> start_reapers();
  /// If the connection to a reaper is lost, this records the failure and returns false.
  bool reapers_are_connected();
  /// Makes the reapers end the processes that are left, and waits for them.
  void stop_reapers();

 private:
  struct RemoteReaper {
    std::string host;
    std::unique_ptr<system::Process> process;
  };

  std::optional<Failure> check_and_copy(const std::stop_token& stop);
  std::unique_ptr<system::Process> connect(const std::string& host, system::RemoteJob job,
                                           const Command& logged_as) const;
  Failure lost_connection(const std::string& host, const Command& logged_as) const;

  const Plan& plan_;
  const store::RunDirectory& directory_;
  const system::Bindings& bindings_;
  double grace_;
  Observer& observer_;
  Connection connection_;
  std::vector<Host> hosts_;
  std::vector<RemoteReaper> reapers_;
};

}  // namespace runbench::ssh
