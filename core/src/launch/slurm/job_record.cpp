#include "launch/slurm/job_record.hpp"

#include <fmt/format.h>

#include <array>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "launch/scripts/batch_script.hpp"
#include "logs/error_rules.hpp"
#include "measure/outcome.hpp"
#include "runbench/plugin/scanner.hpp"
#include "store/directory_lock.hpp"
#include "store/stored_document.hpp"
#include "system/process.hpp"
#include "system/wait_until.hpp"

namespace runbench::slurm {
namespace fs = std::filesystem;
namespace {

/// Returns the records of the runs that have no result yet.
std::vector<JobRecord> unfinished_jobs_in(const fs::path& root) {
  std::vector<JobRecord> records;
  std::error_code ignored;
  for (const fs::path& runs : fs::directory_iterator(root / "runs", ignored)) {
    for (const fs::path& run : fs::directory_iterator(runs, ignored)) {
      const store::RunDirectory found(run.parent_path(), run.filename());
      if (fs::exists(found.ticket_file()) && !found.has_result())
        records.push_back(read_job_record(found));
    }
  }
  return records;
}

struct Ending {
  std::string_view state;
  std::array<std::string_view, 2> phrases;  ///< What Slurm writes in the job's log.
  FailureKind kind;
  const char* what;
  const char* hint;
};

constexpr const char* kResumeHint = "'runbench resume' submits it again";
constexpr const char* kNodeHint = "'retries' or 'resume --retry-failed' tries such a run again";

constexpr std::array kEndings{
    Ending{"TIMEOUT",
           {"DUE TO TIME LIMIT"},
           FailureKind::timeout,
           "reached its time limit",
           "raise 'time' under 'slurm:', and run the suite with --out DIR --reuse"},
    Ending{
        "PREEMPTED", {"DUE TO PREEMPTION"}, FailureKind::cancelled, "was pre-empted", kResumeHint},
    Ending{"NODE_FAIL", {"DUE TO NODE FAILURE"}, FailureKind::device, "lost a node", kNodeHint},
    Ending{"BOOT_FAIL", {}, FailureKind::device, "had a node that did not boot", kNodeHint},
    Ending{"OUT_OF_MEMORY",
           {"out-of-memory handler", "oom_kill event"},
           FailureKind::oom,
           "ran out of host memory",
           "ask for more: 'options: [--mem=64G]' under 'slurm:'"},
    Ending{"DEADLINE", {}, FailureKind::cancelled, "missed its deadline", kResumeHint},
    Ending{"CANCELLED", {"*** JOB "}, FailureKind::cancelled, "was cancelled", kResumeHint},
};

const Ending* known_ending(const Job& job, const std::string& log, bool has_failed) {
  const auto is_logged = [&](std::string_view phrase) {
    return !phrase.empty() && scan::contains(log, phrase);
  };
  for (const Ending& known : kEndings) {
    if (known.state == job.state || std::ranges::any_of(known.phrases, is_logged)) return &known;
  }
  // A step is also cancelled when one of its tasks fails.
  return !has_failed && is_logged("*** STEP ") ? &kEndings.back() : nullptr;
}

const char* hint_for_start(std::string_view last_line) {
  if (scan::contains(last_line, "Unable to create step"))
    return "the allocation must have the nodes and devices that the case needs";
  if (last_line.starts_with("srun: fatal: ") || scan::contains(last_line, "Invalid --"))
    return "srun also takes options from SLURM_ and SRUN_ variables; unset the one that it names";
  if (scan::contains(last_line, "runbench-node: cannot ") ||
      scan::contains(last_line, "scontrol failed"))
    return "Slurm's srun and scontrol must work, and be on PATH, where the step starts";
  return "the nodes need runbench, and the libraries that it uses, at the same path as here";
}

Failure failure_to_start(const std::string& subject, const std::string& last_line) {
  if (scan::contains(last_line, "Expired or invalid job") ||
      scan::contains(last_line, "already completing or completed")) {
    return {FailureKind::cancelled, "the allocation had ended",
            "'runbench resume' continues, in a new allocation or outside one"};
  }
  return {FailureKind::exit,
          fmt::format("{} could not start its run: {}", subject, logs::excerpt(last_line)),
          hint_for_start(last_line)};
}

/// If a node went down, or the job never reached one, Slurm may have logged nothing.
Failure unexplained_ending(const Job& job, const std::string& subject,
                           const store::RunDirectory& directory, const std::string& log) {
  if (std::filesystem::exists(directory.provenance_file()))
    return {FailureKind::cancelled, subject + " ended before its run did", kResumeHint};
  if (const auto lines = formats::split_list(log, "\n"); !lines.empty())
    return failure_to_start(subject, lines.back());
  if (job.state.empty())
    return {FailureKind::cancelled, subject + " left the queue without having run", kResumeHint};
  return {FailureKind::exit,
          fmt::format("{} left no output ({}, {})", subject, job.state, job.reason),
          "the result directory must be on a file system that the nodes share"};
}

}  // namespace

JobRecord read_job_record(const store::RunDirectory& directory) {
  try {
    return store::read_document<JobRecord>(directory.ticket_file());
  } catch (const Error&) {
    return {};
  }
}

std::optional<Job> EarlierJobs::find(const JobRecord& record) {
  if (record.name.empty()) return std::nullopt;
  const std::string clusters = record.clusters.value_or(client_.clusters());
  if (!by_clusters_.contains(clusters)) {
    system::wait_until([&] { return !system::is_locked(root_ / kSbatchLog); },
                       std::chrono::minutes(5));
    by_clusters_.emplace(clusters, client_.list_available(clusters));
  }
  const Client::PartialListing& listing = by_clusters_.at(clusters);
  if (listing.jobs.contains(record.name)) return listing.jobs.at(record.name);
  if (listing.error) throw Error(*listing.error);
  return std::nullopt;
}

void check_has_no_jobs(const fs::path& directory) {
  const Client client(system::current_environment());
  std::vector<Job> live;
  for (const fs::path& root : store::result_directories_in(directory)) {
    EarlierJobs earlier(client, root);
    for (const JobRecord& record : unfinished_jobs_in(root)) {
      if (const auto job = earlier.find(record); job && !job->has_ended()) live.push_back(*job);
    }
  }
  if (live.empty()) return;
  // The variable would send the id of a local job to other clusters.
  const std::string prefix = system::variable("SLURM_CLUSTERS") ? "env -u SLURM_CLUSTERS " : "";
  std::vector<std::string> commands;
  for (const auto& argv : cancel_commands(live))
    commands.push_back(prefix + formats::join(argv, " "));
  throw Error(fmt::format("Slurm still has {} for '{}'", formats::counted(live.size(), "job"),
                          directory.string()),
              "'runbench resume' collects them; to cancel them: " + formats::join(commands, "; "));
}

std::optional<Failure> cause_of_ending(const Job& job, const store::RunDirectory& directory,
                                       const RunResult& result) {
  const std::string log = formats::read_tail(directory.log(job_files()));
  const std::string subject = job.id.empty() ? "the Slurm job" : "Slurm job " + job.id;
  const Ending* ending = known_ending(job, log, result.failure.has_value());
  if (ending == nullptr && !measure::was_interrupted(result)) return std::nullopt;
  Failure cause = ending == nullptr
                      ? unexplained_ending(job, subject, directory, log)
                      : Failure{ending->kind, subject + ' ' + ending->what, ending->hint};
  if (!log.empty()) cause.file = directory.log_name(job_files());
  return cause;
}

}  // namespace runbench::slurm
