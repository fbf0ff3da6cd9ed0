#include "launch/slurm/job_record.hpp"

#include <fmt/format.h>

#include "formats/text.hpp"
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

}  // namespace runbench::slurm
