#include "system/supervisor.hpp"

#include <unistd.h>

#include "runbench/plugin/detail/codec.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "system/environment.hpp"
#include "system/job_exit.hpp"
#include "system/survivors.hpp"

namespace runbench::system {

std::string supervisor_path() { return private_directory() / "runbench-supervisor"; }

std::unique_ptr<Process> start_supervised(const Supervised& command, const Environment& env) {
  std::vector<std::string> argv{supervisor_path(),
                                command.log,
                                command.exit_file,
                                command.cwd,
                                Value(command.timeout).text(),
                                Value(command.grace).text()};
  argv.insert(argv.end(), command.argv.begin(), command.argv.end());
  auto process = std::make_unique<Process>(argv, env, Process::kDiscard, command.held);
  process->if_killed([log = command.log, grace = command.grace] { end_orphans(log, grace); });
  return process;
}

std::unique_ptr<Process> start_relayed(std::vector<std::string> client, const std::string& log,
                                       const Environment& env) {
  client.insert(client.begin(), {supervisor_path(), kRelayFlag, log});
  return std::make_unique<Process>(client, env);
}

std::optional<std::string> output_if_failed(std::vector<std::string> argv, const Environment& env) {
  Process process({supervisor_path(), kRemoteFlag}, env, Process::kMerge);
  const RemoteJob job{.argv = std::move(argv), .cwd = ".", .grace = 1};
  process.send(detail::to_wire(detail::encode(job)) + '\n');
  while (!process.read_for(std::chrono::seconds(1))) continue;
  if (process.wait()) return std::nullopt;
  // The supervisor's own exit record is the last line.
  return process.output().substr(0, process.output().rfind("\n{"));
}

bool end_orphans(const std::string& log, double grace) {
  try {
    return Process({supervisor_path(), kOrphansFlag, log, Value(grace).text()},
                   {{kLockVariable, device_lock_file()}})
        .wait();
  } catch (const Error&) {
    return false;
  }
}

void check_installed(const std::string& program) {
  if (::access(program.c_str(), X_OK) != 0)
    throw Error(formats::file_error("run", program).what(), "the installation is incomplete");
}

}  // namespace runbench::system
