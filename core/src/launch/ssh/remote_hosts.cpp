#include "launch/ssh/remote_hosts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <thread>

#include "formats/json.hpp"
#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "launch/probe/attach.hpp"
#include "launch/scripts/ssh_commands.hpp"
#include "logs/causes.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "runbench/plugin/scanner.hpp"
#include "store/stored_document.hpp"
#include "system/process.hpp"
#include "system/supervisor.hpp"

namespace runbench::ssh {
namespace {

constexpr std::chrono::milliseconds kPollInterval(20);
constexpr std::chrono::seconds kProgressInterval(10);

/// rsync exits with this code if files were deleted while it ran, which is usual in a checkout.
constexpr int kVanished = 24;

bool is_progress(std::string_view line) {
  return scan::contains(line, "B/s ") && scan::contains(line, "% ");
}

const char* hint_for(std::string_view output) {
  if (scan::contains(output, "is your shell clean")) {
    return "rsync needs a login that prints nothing, as 'ssh HOST true' shows; have the host's "
           "~/.bashrc or the like print only in an interactive shell";
  }
  return "each host needs the same path as here, with room and the right to write there";
}

/// The transfers of one host.
class HostTransfers {
 public:
  HostTransfers(const std::string& host, const system::Bindings& bindings,
                const store::RunDirectory& directory)
      : bindings_(bindings), directory_(directory), files_{.name = "copy-" + host} {}

  void add(const Transfer& transfer) { waiting_.push_back(&transfer); }
  bool is_done() const { return waiting_.empty(); }

  /// Starts a transfer, or looks at the one under way.
  std::optional<Failure> advance(Observer& observer) {
    if (!process_) start();
    if (!process_->read_for({})) return std::nullopt;
    if (!process_->wait() && directory_.exit_of(files_).code != kVanished) return failure();
    observer.note("copied " + subject());
    process_.reset();
    waiting_.pop_front();
    return std::nullopt;
  }

  /// rsync's progress lines look like "1,048,576 45% 98.2MB/s 0:00:12".
  void report_progress(Observer& observer) const {
    if (!process_) return;
    const std::vector<std::string> lines = new_lines();
    const auto latest = std::find_if(lines.rbegin(), lines.rend(), is_progress);
    const auto cells = formats::split_list(latest == lines.rend() ? "" : *latest, " ");
    observer.note(fmt::format("copying {}{}", subject(),
                              cells.size() > 2 ? ": " + cells[1] + " at " + cells[2] : ""));
  }

 private:
  void start() {
    earlier_bytes_ = formats::size_of(directory_.log(files_));
    const system::Environment& env = *bindings_.environment;
    process_ = system::start_supervised(
        {.log = directory_.log(files_),
         .exit_file = directory_.exit_file(files_),
         .cwd = "/",
         .grace = 2,
         .argv = with_program_path(system::resolve(waiting_.front()->argv, bindings_), env)},
        env);
  }

  std::string subject() const {
    const Transfer& transfer = *waiting_.front();
    return fmt::format("{} {} {}", system::resolve(transfer.path, bindings_),
                       transfer.is_pull ? "from" : "to", transfer.host);
  }

  std::vector<std::string> new_lines() const {
    return formats::split_list(formats::read_tail(directory_.log(files_), earlier_bytes_), "\r\n");
  }

  Failure failure() const {
    std::vector<std::string> lines = new_lines();
    std::erase_if(lines, is_progress);
    const auto own = std::ranges::find_if(
        lines, [](const std::string& line) { return scan::contains(line, "rsync: "); });
    const std::string why = own != lines.end() ? *own : lines.empty() ? "rsync failed" : lines[0];
    return {FailureKind::exit, fmt::format("cannot copy {}: {}", subject(), logs::excerpt(why)),
            hint_for(formats::join(lines, "\n")), directory_.log_name(files_)};
  }

  const system::Bindings& bindings_;
  const store::RunDirectory& directory_;
  Command files_;  ///< Only its name is used, for the log and the exit record.
  std::deque<const Transfer*> waiting_;
  std::unique_ptr<system::Process> process_;
  std::uintmax_t earlier_bytes_ = 0;
};

/// Runs the transfers of different hosts at once, and those of one host in order. Each host has a
/// log in the directory. The first failure ends the other transfers, and is returned.
std::optional<Failure> copy_all(const std::vector<Transfer>& transfers,
                                const system::Bindings& bindings,
                                const store::RunDirectory& directory, Observer& observer,
                                const std::stop_token& stop) {
  std::map<std::string, HostTransfers> queues;
  for (const Transfer& transfer : transfers)
    queues.try_emplace(transfer.host, transfer.host, bindings, directory)
        .first->second.add(transfer);

  auto reported = std::chrono::steady_clock::now();
  while (!queues.empty() && !stop.stop_requested()) {
    for (auto& [host, queue] : queues) {
      if (auto failure = queue.advance(observer)) return failure;
    }
    std::erase_if(queues, [](const auto& entry) { return entry.second.is_done(); });
    std::this_thread::sleep_for(kPollInterval);
    if (std::chrono::steady_clock::now() - reported < kProgressInterval) continue;
    for (const auto& [host, queue] : queues) queue.report_progress(observer);
    reported = std::chrono::steady_clock::now();
  }
  return std::nullopt;
}

/// Open MPI hands every variable with this prefix on to its ranks.
constexpr const char* kMarkVariable = "OMPI_RUNBENCH_RUN";

Command reaper_files(const std::string& host) { return {.name = "ssh-" + host}; }

/// Reads the supervisor's last line. A login may print other lines before it.
std::optional<system::JobExit> exit_in(const std::string& output) {
  const std::vector<std::string> lines = formats::split_list(output, "\n");
  const auto record = lines.empty() ? std::nullopt : formats::parse_json_prefix(lines.back());
  if (!record || !record->is_map() || (*record)["ending"].is_null()) return std::nullopt;
  return detail::decode<system::JobExit>(*record);
}

std::optional<Failure> problems_of(const std::vector<Host>& hosts) {
  std::vector<std::string> messages;
  std::string hint;
  for (const Host& host : hosts) {
    if (!host.problem) continue;
    messages.emplace_back(host.problem->what());
    if (hint.empty()) hint = host.problem->hint();
  }
  if (messages.empty()) return std::nullopt;
  const bool is_occupied = std::ranges::any_of(hosts, &Host::is_occupied);
  return Failure{is_occupied ? FailureKind::cancelled : FailureKind::exit,
                 formats::join(messages, "; "), hint};
}

}  // namespace

RemoteHosts::RemoteHosts(const Plan& plan, const store::RunDirectory& directory,
                         const system::Bindings& bindings, double grace, Observer& observer)
    : plan_(plan),
      directory_(directory),
      bindings_(bindings),
      grace_(grace),
      observer_(observer),
      connection_{plan.ssh_config, timeout_for(grace), *bindings.environment} {}

/// All reapers are cancelled first, so that their grace periods run at the same time.
RemoteHosts::~RemoteHosts() {
  for (const RemoteReaper& reaper : reapers_) reaper.process->send(system::kCancelByte);
}

bool RemoteHosts::prepare(const std::stop_token& stop) {
  if (hosts_of(plan_).empty()) return true;
  const std::optional<Failure> failure = check_and_copy(stop);
  if (stop.stop_requested()) return false;
  failure ? directory_.record_cause(*failure) : directory_.mark_hosts_ready();
  return !failure;
}

std::optional<Failure> RemoteHosts::check_and_copy(const std::stop_token& stop) {
  const std::vector<std::string> names = hosts_of(plan_);
  if (!plan_.copies.empty()) {
    observer_.note(fmt::format("checking {}, to copy {}", formats::join(names, ", "),
                               formats::counted(plan_.copies.size(), "path")));
  }
  hosts_ = check_hosts(names, connection_, stop);
  if (auto failure = problems_of(hosts_)) return failure;

  std::vector<Transfer> uploads;
  for (const Host& host : hosts_) {
    if (host.has_supervisor) continue;
    uploads.push_back(
        upload(plan_, connection_.timeout, system::supervisor_path(), host.name, host.supervisor));
  }
  std::vector<Transfer> pulls;
  std::vector<Transfer> pushes;
  for (Transfer& transfer : transfers_of(plan_, connection_.timeout))
    (transfer.is_pull ? pulls : pushes).push_back(std::move(transfer));

  Observer silent;
  if (auto failure = copy_all(uploads, bindings_, directory_, silent, stop)) return failure;
  if (auto failure = copy_all(pulls, bindings_, directory_, observer_, stop)) return failure;
  return copy_all(pushes, bindings_, directory_, observer_, stop);
}

std::unique_ptr<system::Process> RemoteHosts::connect(const std::string& host,
                                                      system::RemoteJob job,
                                                      const Command& logged_as) const {
  const std::string script = fmt::format(
      "exec {} {}", formats::shell_quote(std::ranges::find(hosts_, host, &Host::name)->supervisor),
      system::kRemoteFlag);
  // The log is opened here too, so that a failure to write it does not look like a lost connection.
  const formats::Descriptor log = system::open_locked_log(directory_.log(logged_as));
  auto process = system::start_relayed(connection_.command(host, script), directory_.log(logged_as),
                                       connection_.environment);
  job.grace = grace_;
  job.silence = connection_.timeout;
  process->send(detail::to_wire(detail::encode(job)) + '\n');
  return process;
}

Failure RemoteHosts::lost_connection(const std::string& host, const Command& logged_as) const {
  const auto lines = formats::split_list(formats::read_tail(directory_.log(logged_as)), "\r\n");
  return {FailureKind::collective,
          fmt::format("the connection to the host {} was lost{}", host,
                      lines.empty() ? "" : "; the last line: " + logs::excerpt(lines.back())),
          "the host ends the job's processes by itself; 'retries' tries such a run again",
          directory_.log_name(logged_as)};
}

std::unique_ptr<system::Process> RemoteHosts::start(const Command& command, double timeout) const {
  system::RemoteJob job{.argv = system::resolve(command.argv, bindings_),
                        .unset = command.unset,
                        .cwd = system::resolve(command.cwd, bindings_),
                        .timeout = timeout};
  for (const auto& [name, value] : command.env) job.env[name] = system::resolve(value, bindings_);
  job.env["PWD"] = job.cwd;
  if (command.name == kTrainer) job.probe_hook = launch::attached_probe_files(directory_);
  return connect(command.host, std::move(job), command);
}

void RemoteHosts::receive_probe_files(system::Process& process) const {
  const std::string mark = std::string("\n") + system::kProbePieceMark;
  while (true) {
    const std::string_view output = process.output();
    const std::size_t start = output.find(mark);
    const std::size_t end = start == std::string::npos ? start : output.find('\n', start + 1);
    if (end == std::string::npos) return;
    const auto json = output.substr(start + mark.size(), end - start - mark.size());
    launch::store_probe_piece(directory_,
                              detail::decode<system::ProbePiece>(detail::from_wire(json)));
    process.discard_output(end + 1);
  }
}

bool RemoteHosts::finish(const Command& command, system::Process& process) const {
  const bool is_log_whole = process.wait();
  std::optional<system::JobExit> exit = exit_in(process.output());
  if (!exit) {
    directory_.record_cause(lost_connection(command.host, command));
    return false;
  }
  if (!exit->error.empty()) exit->error = fmt::format("on {}: {}", command.host, exit->error);
  if (!is_log_whole) exit->log_error = "the log could not be written";
  store::write_document(directory_.exit_file(command), *exit);
  return exit->succeeded();
}

std::pair<std::string, std::string> RemoteHosts::start_reapers() {
  const std::string token = system::unique_token();
  const system::RemoteJob job{.mark = fmt::format("{}={}", kMarkVariable, token)};
  for (const std::string& host : plan_.hosts)
    reapers_.push_back({host, connect(host, job, reaper_files(host))});
  return {kMarkVariable, token};
}

bool RemoteHosts::reapers_are_connected() {
  const auto gone = std::ranges::find_if(
      reapers_, [](const RemoteReaper& reaper) { return reaper.process->read_for({}); });
  if (gone == reapers_.end()) return true;
  directory_.record_cause(lost_connection(gone->host, reaper_files(gone->host)));
  reapers_.erase(gone);
  return false;
}

void RemoteHosts::stop_reapers() {
  for (const RemoteReaper& reaper : reapers_) reaper.process->send(system::kCancelByte);
  const auto deadline = std::chrono::steady_clock::now() +
                        std::chrono::seconds(static_cast<int>(grace_ + connection_.timeout) + 30);
  for (const auto& [host, process] : std::exchange(reapers_, {})) {
    process->finish(deadline);
    const std::optional<system::JobExit> exit = exit_in(process->output());
    if (!exit && directory_.exit_of({}).succeeded()) {
      observer_.warning(lost_connection(host, reaper_files(host)).message);
    } else if (!exit) {
      directory_.record_cause(lost_connection(host, reaper_files(host)));
    } else if (exit->survivors > 0) {
      observer_.warning(fmt::format("on {}, a process of the job survived SIGKILL", host));
    }
  }
}

}  // namespace runbench::ssh
