// Reads what Slurm's commands print. The phrases are those of Slurm 22.05 to 26.05.
#include "launch/slurm/client.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "formats/text.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::slurm {
namespace {

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](auto phrase) { return scan::contains(text, phrase); });
}

/// Adds up the GPUs in a list such as `gpu:a100:2(IDX:0-1),nic:1(IDX:0)`.
int gpus_in(std::string_view resources) {
  static const RE2 entry(R"((?:^|[,/])gpu(?::\(null\)|:[^:,(]+)?:(\d{1,6}))");
  re2::StringPiece rest(resources.data(), resources.size());
  int total = 0;
  for (int count = 0; total < 1'000'000 && RE2::FindAndConsume(&rest, entry, &count);)
    total += count;
  return total;
}

}  // namespace

bool Job::is_waiting() const {
  constexpr std::array<std::string_view, 7> kWaiting{"CONFIGURING",  "EXPEDITING",  "PENDING",
                                                     "REQUEUED",     "REQUEUE_FED", "REQUEUE_HOLD",
                                                     "RESV_DEL_HOLD"};
  return std::ranges::count(kWaiting, state) > 0;
}

/// `Client::list_available` leaves a job REVOKED only once it has ended on another cluster.
bool Job::has_ended() const {
  constexpr std::array<std::string_view, 10> kFinal{
      "BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
      "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED",  "TIMEOUT"};
  return std::ranges::count(kFinal, state) > 0;
}

Listing read_listing(std::string_view output, std::string cluster) {
  constexpr std::string_view kHeading = "CLUSTER: ";
  Listing listing;
  for (const std::string& line : formats::split_list(output, "\n")) {
    if (line.starts_with(kHeading)) {
      cluster = line.substr(kHeading.size());
    } else if (const auto cells = formats::split(line, "|");
               cells.size() >= 4 && scan::is_digit(line.front())) {
      Job& job = listing[cells[2]];
      if (job.id.empty() || cells[1] != "REVOKED") job = {cells[0], cells[1], cells[3], cluster};
    }
  }
  return listing;
}

/// The line is `ID` or `ID;CLUSTER`, and a site's wrapper may print other lines.
std::optional<Job> read_submitted_job(std::string_view output) {
  for (const std::string& line : formats::split_list(output, "\n")) {
    const std::vector<std::string> words = formats::split_list(line, ";");
    if (!words.empty() && std::ranges::all_of(words[0], scan::is_digit))
      return Job{.id = words[0], .state = "PENDING", .cluster = words.size() > 1 ? words[1] : ""};
  }
  return std::nullopt;
}

GpuCounts read_gpu_counts(std::string_view output) {
  int total = 0;
  std::optional<int> fewest;
  for (const std::string& line : formats::split_list(output, "\n")) {
    const int count = gpus_in(scan::after(line, "GRES=").value_or(""));
    if (line.starts_with("JOB_GRES=")) total = count;
    if (line.starts_with("Nodes=")) fewest = std::min(fewest.value_or(count), count);
  }
  return {total, fewest.value_or(0)};
}

std::string error_message_in(std::string_view errors) {
  std::vector<std::string> lines = formats::split_list(errors, "\n");
  for (std::string& line : lines) line = std::string(scan::after(line, "error: ").value_or(line));
  return lines.empty() ? "it gave no answer" : formats::join(lines, "; ");
}

/// Before Slurm 26.05, a cluster at its MaxJobCount answers with the text of EAGAIN.
bool is_queue_full(std::string_view errors) {
  return is_sbatch_retrying(errors) ||
         mentions_any(errors, {"MaxSubmitJob", "GrpSubmitJob", "MaxJobCount limit reached",
                               "Resource temporarily unavailable", "Unable to create job record",
                               "Rate limit exceeded", "nodes are busy"});
}

bool is_sbatch_retrying(std::string_view errors) {
  return mentions_any(errors, {"sleeping and retrying", "temporarily disabled, retrying"});
}

bool is_controller_unreachable(std::string_view errors) {
  return mentions_any(errors, {"timed out", "Unable to contact", "Zero Bytes", "in standby mode",
                               "can't be reached now", "problem talking to the database"});
}

}  // namespace runbench::slurm
