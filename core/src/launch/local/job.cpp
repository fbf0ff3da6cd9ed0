#include "launch/local/job.hpp"

#include <netinet/in.h>
#include <re2/re2.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <optional>

#include "devices/reservation.hpp"
#include "formats/text.hpp"
#include "launch/local/cap_watch.hpp"
#include "launch/scripts/ssh_commands.hpp"
#include "launch/ssh/remote_hosts.hpp"
#include "logs/line_splitter.hpp"
#include "logs/log_file.hpp"
#include "runbench/plugin/parsing/progress_bar.hpp"
#include "system/supervisor.hpp"
#include "system/survivors.hpp"

namespace runbench::launch {
namespace {

bool is_setup_bar(const scan::ProgressBar& bar) {
  static const RE2 label(
      R"((?i)\b((down|up)?load|fetch|resolv|generat|tokeniz|format|pack|(pre)?process|prepar|)"
      R"(compil|captur|extract|convert|sanity)(ing|ation)?\b|\b(map|filter)\b)",
      RE2::Latin1);
  return RE2::PartialMatch({bar.label.data(), bar.label.size()}, label) ||
         bar.rate.ends_with("B/s") || bar.rate.ends_with("examples/s");
}

/// Tells when a trainer has gone too long without a new step. An advance of a progress bar counts
/// as a step, because a trainer may print nothing else.
class StallWatch {
 public:
  StallWatch(const suite::Policy& policy, store::RunReader& reader, std::filesystem::path log)
      : policy_(policy), reader_(reader), path_(std::move(log)) {}

  /// Returns how often to call `has_stalled`. A tenth of the tightest limit is exact enough.
  std::chrono::milliseconds interval() const {
    const double tightest = std::min(policy_.stall.value_or(1e9), policy_.startup.value_or(1e9));
    return std::chrono::milliseconds(static_cast<int>(std::clamp(tightest * 100, 10.0, 1000.0)));
  }

  /// The wait starts again after a stall, because the supervisor does not end a suspended job.
  bool has_stalled() {
    if (!policy_.stall && !policy_.startup) return false;
    // The time is taken first, in case runbench itself is suspended while it reads.
    const double waited = std::chrono::duration<double>(Clock::now() - since_).count();
    const std::optional<std::uint64_t> progress = reader_.trainer().catch_up();
    const bool has_advanced = has_bar_advanced() || progress != progress_;
    progress_ = progress.value_or(progress_);
    const bool is_training = progress_ > 0 || shows_training_;
    const std::optional<double> limit = is_training ? policy_.stall : policy_.startup;
    const bool is_overdue = !has_advanced && limit && waited > *limit;
    if (has_advanced || is_overdue) since_ = Clock::now();
    return is_overdue;
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool has_bar_advanced() {
    if (!log_ && !std::filesystem::exists(path_)) return false;
    if (!log_) log_.emplace(path_);
    bool has_grown = false;
    bool has_advanced = false;
    for (auto bytes = log_->read(); !bytes.empty(); bytes = log_->read()) {
      has_grown = true;
      has_advanced |= advances(splitter_.feed(bytes));
    }
    if (!has_grown) return false;
    // A bar's latest drawing has no line end until the next one comes.
    logs::LineSplitter unfinished = splitter_;
    return advances(unfinished.finish(false)) || has_advanced;
  }

  bool advances(loader::Lines lines) {
    bool has_advanced = false;
    for (const runbench_line& line : lines) {
      const auto bar = scan::progress_bar_in({line.text.data, line.text.size});
      if (!bar || counter_.advance(*bar) == 0) continue;
      has_advanced = true;
      shows_training_ = !bar->is_finished() && !is_setup_bar(*bar);
    }
    return has_advanced;
  }

  const suite::Policy& policy_;
  store::RunReader& reader_;
  std::uint64_t progress_ = 0;
  Clock::time_point since_ = Clock::now();
  std::filesystem::path path_;
  std::optional<logs::LogFile> log_;
  logs::LineSplitter splitter_;
  scan::BarCounter counter_;
  bool shows_training_ = false;  ///< The latest bar is unfinished, and is not for loading data.
};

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
  /// Returns 0 if there is no limit. Only the running time of the earlier commands counts.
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
    env[system::kDevicesVariable] = devices::list_of(job_.devices);
    if (command.name == kTrainer && !job_.plan.hosts.empty())
      env.insert(remote_hosts_.start_reapers());
    return system::start_supervised(
        {job_.directory.log(command), job_.directory.exit_file(command),
         system::resolve(command.cwd, job_.bindings), seconds_left(), job_.policy.grace,
         system::resolve(command.argv, job_.bindings), job_.device_lock},
        env);
  }

  void wait_for(const Command& command, system::Process& process, std::optional<CapWatch>& cap) {
    using Clock = std::chrono::steady_clock;
    const std::stop_callback on_stop(job_.stop, [&] { process.send(system::kCancelByte); });
    StallWatch watch(job_.policy, job_.reader, job_.directory.log(command));
    ProgressFeed* const feed = job_.feed;
    const auto interval =
        std::min(watch.interval(), feed != nullptr ? feed->interval() : watch.interval());
    Clock::time_point next = Clock::now() + interval;
    while (!process.read_for(cap ? std::min(interval, cap->interval()) : interval)) {
      if (!command.host.empty()) remote_hosts_.receive_probe_files(process);
      if (cap && cap->should_end()) process.send(system::kCancelByte);
      if (cap && Clock::now() < next) continue;
      next = Clock::now() + interval;
      if (feed != nullptr) feed->update();
      if (!remote_hosts_.reapers_are_connected()) process.send(system::kCancelByte);
      if (command.name == kTrainer && watch.has_stalled()) process.send(system::kStallByte);
    }
  }

  /// Returns whether the command succeeded.
  bool supervise(const Command& command) {
    if (job_.stop.stop_requested()) return false;
    if (command.name == kTrainer && job_.before_trainer) job_.before_trainer();
    const bool is_remote = !command.host.empty();
    const auto process =
        is_remote ? remote_hosts_.start(command, seconds_left()) : start_here(command);
    std::optional<CapWatch> cap;
    if (command.name == kTrainer && job_.plan.reading.max_steps > 0) cap.emplace(job_);
    wait_for(command, *process, cap);
    const bool has_succeeded =
        is_remote ? remote_hosts_.finish(command, *process) : finish_here(command, *process);
    return (cap && cap->finish()) || has_succeeded;
  }

  /// A local supervisor's exit code tells whether the job succeeded, unless it was itself killed.
  bool finish_here(const Command& command, system::Process& process) {
    remote_hosts_.stop_reapers();
    if (!process.output().empty())
      throw Error(formats::join(formats::split_list(process.output(), "\n"), "; "));
    return process.wait() || job_.directory.exit_of(command).succeeded();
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
