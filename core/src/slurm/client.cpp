#include "slurm/client.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "formats/text.hpp"
#include "runbench/plugin/scanner.hpp"
#include "slurm/script.hpp"
#include "system/process.hpp"

namespace runbench::slurm {
namespace {

/// Slurm's commands retry by themselves for up to two minutes.
auto deadline() { return std::chrono::steady_clock::now() + std::chrono::minutes(3); }

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](auto phrase) { return scan::contains(text, phrase); });
}

bool is_queue_full(std::string_view text) {
  return mentions_any(text, {"MaxSubmitJob", "GrpSubmitJob"});
}

bool is_controller_away(std::string_view text) {
  return mentions_any(
      text, {"timed out", "Unable to contact", "temporarily una", "Zero Bytes", "in standby mode"});
}

/// Its lines as one, without the program's name.
std::string complaint_in(const std::string& text) {
  std::vector<std::string> lines = formats::split_list(text, "\n");
  for (std::string& line : lines) line = std::string(scan::after(line, "error: ").value_or(line));
  return lines.empty() ? "it gave no answer" : formats::join(lines, "; ");
}

/// These would hide jobs from a query, or make sbatch do something else than submit one job.
bool would_mislead(std::string_view variable) {
  constexpr std::array kPrefixes{"SQUEUE_", "SCANCEL_",
                                 "SBATCH_WAIT=", "SBATCH_ARRAY_INX=", "SBATCH_ERROR="};
  return std::ranges::any_of(kPrefixes, [&](const char* prefix) {
    return (std::string(variable) + '=').starts_with(prefix);
  });
}

/// Slurm expands `%j` and the like in a log's whole path, unless that has a backslash. In such a
/// path it takes a doubled one for one, and expands nothing.
std::string as_pattern(const std::string& path) {
  return scan::contains(path, "\\") ? formats::replaced(path, "\\", "\\\\")
                                    : formats::replaced(path, "%", "%%");
}

}  // namespace

bool Entry::is_waiting() const { return state == "PENDING" || state == "CONFIGURING"; }

bool Entry::has_ended() const {
  constexpr std::array<std::string_view, 9> kFinal{"BOOT_FAIL",     "CANCELLED", "COMPLETED",
                                                   "DEADLINE",      "FAILED",    "NODE_FAIL",
                                                   "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};
  return std::ranges::count(kFinal, state) > 0;
}

Listing read_listing(std::string_view output) {
  Listing listing;
  for (const std::string& line : formats::split_list(output, "\n")) {
    if (const auto cells = formats::split(line, "|"); cells.size() >= 4)
      listing[cells[2]] = {cells[0], cells[1], cells[3]};
  }
  return listing;
}

/// The line is `ID` or `ID;CLUSTER`, and a site's wrapper may print others.
std::optional<std::string> read_job_id(std::string_view output) {
  for (const std::string& word : formats::split_list(output, ";\n")) {
    if (std::ranges::all_of(word, scan::is_digit)) return word;
  }
  return std::nullopt;
}

Client::Client(system::Environment environment) : environment_(std::move(environment)) {
  std::erase_if(environment_, [](const auto& variable) { return would_mislead(variable.first); });
  // Only sbatch reads the first, so its jobs would not be found again.
  if (const auto clusters = environment_.extract("SBATCH_CLUSTERS"))
    environment_["SLURM_CLUSTERS"] = clusters.mapped();
}

bool Client::is_in_allocation() const {
  return environment_.contains("SLURM_JOB_ID") && !environment_.at("SLURM_JOB_ID").empty();
}

std::string Client::program(const std::string& name) const {
  if (const auto path = system::find_program(name, environment_)) return *path;
  throw Error(fmt::format("cannot find Slurm's {} on PATH", name),
              "start runbench on a login node, or use --executor local");
}

Client::Answer Client::ask(std::vector<std::string> argv) const {
  argv.front() = program(argv.front());
  system::Process process(argv, environment_, system::Process::kMerge);
  const bool succeeded = process.finish(deadline());
  return {succeeded, process.output()};
}

void Client::check_allocation(const SlurmRequest& request) const {
  program("srun");
  const std::string& id = environment_.at("SLURM_JOB_ID");
  const Answer live = ask({"squeue", "--noheader", "--all", "--format=%i", "--jobs=" + id,
                           "--states=CONFIGURING,RUNNING,SUSPENDED"});
  if (live.succeeded ? live.text.empty() : scan::contains(live.text, "Invalid job id")) {
    throw Error(fmt::format("SLURM_JOB_ID names the allocation {}, which is not running", id),
                "to submit jobs instead, start from a shell without Slurm's variables");
  }
  const auto allocated = environment_.find("SLURM_JOB_NUM_NODES");
  if (allocated == environment_.end() ||
      Value(allocated->second).if_number().value_or(request.nodes) >= request.nodes)
    return;
  throw Error(fmt::format("a case needs {} nodes, but this allocation has {}", request.nodes,
                          allocated->second),
              "allocate more, or start runbench outside the allocation");
}

void Client::check(const SlurmRequest& request) const {
  if (is_in_allocation()) return check_allocation(request);
  for (const char* name : {"sbatch", "squeue", "scancel"}) program(name);
  std::vector<std::string> argv = sbatch_options(request);
  const std::string shown = formats::join(argv, " ");
  argv.insert(argv.begin(), {"sbatch", "--test-only", "--wrap=true"});
  const Answer answer = ask(argv);
  // A real job would wait these out.
  if (answer.succeeded || is_queue_full(answer.text) ||
      mentions_any(answer.text, {"down, drained or reserved", "DOWN, DRAINED", "nodes are busy"}))
    return;
  throw Error("Slurm would not take the jobs: " + complaint_in(answer.text),
              "check the suite's 'slurm'; sbatch was given " + shown);
}

Client::Receipt Client::submit(const SlurmRequest& request, const std::string& name,
                               const std::filesystem::path& script,
                               const std::filesystem::path& journal) const {
  std::vector<std::string> argv = sbatch_options(request);
  argv.insert(argv.begin(), {program("sbatch"), "--parsable", "--job-name=" + name,
                             "--chdir=" + script.parent_path().string()});
  argv.push_back("--output=" + as_pattern(script.parent_path() / log_name()));
  argv.push_back(script);
  const std::uintmax_t earlier = formats::size_of(journal);
  system::Process process(argv, environment_, system::open_locked_log(journal).get());
  const bool succeeded = process.finish(deadline());

  if (const auto id = read_job_id(process.output()); id && succeeded) return {*id};
  const std::string text = formats::read_tail(journal, earlier);
  return {"", complaint_in(text), is_queue_full(text), is_controller_away(text)};
}

Listing Client::list() const {
  const Answer answer = ask({"squeue", "--noheader", "--all", "--states=all",
                             fmt::format("--user={}", ::getuid()), "--format=%i|%T|%j|%r"});
  if (!answer.succeeded) throw Error("squeue failed: " + complaint_in(answer.text));
  return read_listing(answer.text);
}

void Client::cancel(const std::vector<std::string>& ids, bool only_if_waiting) const {
  if (ids.empty()) return;
  std::vector<std::string> argv{"scancel", "--quiet"};
  if (only_if_waiting) argv.emplace_back("--state=PENDING");
  argv.insert(argv.end(), ids.begin(), ids.end());
  if (const Answer answer = ask(argv); !answer.succeeded)
    throw Error("scancel failed: " + complaint_in(answer.text));
}

}  // namespace runbench::slurm
