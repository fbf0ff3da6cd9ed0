#include "launch/local/job.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>

#include "formats/text.hpp"
#include "launch/local/stall_watch.hpp"
#include "launch/scripts/ssh_commands.hpp"
#include "launch/ssh/remote_hosts.hpp"
#include "system/supervisor.hpp"

namespace runbench::launch {
namespace {

class JobRunner {
 public:
  explicit JobRunner(const Job& job)
      : job_(job),
        remote_hosts_(job.plan, job.directory, job.bindings, job.policy.grace, job.observer) {}

  bool run() {
    const std::vector<Command>& commands = job_.plan.commands;
    const auto middle =
        commands.begin() + static_cast<std::ptrdiff_t>(ssh::hosts_needed_at(job_.plan));
    const auto succeeds = [this](const Command& command) { return supervise(command); };
    return std::all_of(commands.begin(), middle, succeeds) && remote_hosts_.prepare(job_.stop) &&
           std::all_of(middle, commands.end(), succeeds);
  }

 private:
  /// Returns 0 if there is no limit. Only the time in which the earlier commands were running
  /// counts.
  double seconds_left() const {
    constexpr double kInstant = 1e-3;
    if (!job_.policy.timeout) return 0;
    double left = *job_.policy.timeout;
    for (const system::JobExit& exit : job_.directory.exits(job_.plan))
      left -= exit.wall_seconds - exit.suspended_seconds;
    return std::max(left, kInstant);
  }

  std::unique_ptr<system::Process> start_here(const Command& command) {
    system::Environment env = system::environment_of(command, job_.bindings);
    if (command.name == kTrainer && !job_.plan.hosts.empty())
      env.insert(remote_hosts_.start_reapers());
    return system::start_supervised(
        {job_.directory.log(command), job_.directory.exit_file(command),
         system::resolve(command.cwd, job_.bindings), seconds_left(), job_.policy.grace,
         system::resolve(command.argv, job_.bindings), job_.device_lock},
        env);
  }

  void wait_for(const Command& command, system::Process& process) {
    const std::stop_callback on_stop(job_.stop, [&] { process.send(system::kCancelByte); });
    StallWatch watch(job_.policy, job_.reader, job_.directory.log(command));
    ProgressFeed* const feed = job_.feed;
    while (!process.read_for(
        std::min(watch.interval(), feed != nullptr ? feed->interval() : watch.interval()))) {
      if (feed != nullptr) feed->update();
      if (!remote_hosts_.reapers_are_connected()) process.send(system::kCancelByte);
      if (command.name == kTrainer && watch.has_stalled()) process.send(system::kStallByte);
    }
  }

  /// Returns whether the command succeeded. A local supervisor's exit code tells that, unless the
  /// supervisor was killed.
  bool supervise(const Command& command) {
    if (job_.stop.stop_requested()) return false;
    if (command.name == kTrainer && job_.before_trainer) job_.before_trainer();
    const bool is_remote = !command.host.empty();
    const auto process =
        is_remote ? remote_hosts_.start(command, seconds_left()) : start_here(command);
    wait_for(command, *process);
    if (is_remote) return remote_hosts_.finish(command, *process);

    remote_hosts_.stop_reapers();
    if (!process->output().empty())
      throw Error(formats::join(formats::split_list(process->output(), "\n"), "; "));
    return process->wait() || job_.directory.exit_of(command).succeeded();
  }

  const Job& job_;
  ssh::RemoteHosts remote_hosts_;
};

}  // namespace

bool run_job(const Job& job) { return JobRunner(job).run(); }

int free_port() {
  const formats::Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (::bind(socket.get(), generic, size) != 0 || ::getsockname(socket.get(), generic, &size) != 0)
    throw formats::file_error("find", "a free port");
  return ntohs(address.sin_port);
}

}  // namespace runbench::launch
