#include "launch/ssh/copying.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <thread>

#include "formats/text.hpp"
#include "launch/ssh/check_hosts.hpp"
#include "logs/causes.hpp"
#include "runbench/plugin/scanner.hpp"
#include "system/supervisor.hpp"

namespace runbench::ssh {
namespace {

constexpr std::chrono::milliseconds kPollInterval(20);
constexpr std::chrono::seconds kProgressInterval(10);

/// rsync exits with this code for files that were deleted while it ran, as a live checkout's may
/// be.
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

}  // namespace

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

}  // namespace runbench::ssh
