// What a run's directory records of its Slurm job, and how to find out what became of that job.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "launch/slurm/client.hpp"
#include "runbench/plugin/results.hpp"
#include "store/run_directory.hpp"
#include "suite/config.hpp"

namespace runbench::slurm {

/// The file in the result directory for sbatch's messages. Each sbatch holds a lock on it.
constexpr const char* kSbatchLog = "sbatch.log";

/// A run's `job.json`. It is stored before the job is submitted, so the job can be found by its
/// name whenever runbench dies.
struct JobRecord {
  std::string name;  ///< It is empty for a step of an allocation.
  std::string id;    ///< It is empty until sbatch has answered.
  /// The job's cluster, or until sbatch has answered, the clusters that it may go to. It is empty
  /// for the local cluster. Release 0.1 did not record it.
  std::optional<std::string> clusters;
  std::string run;  ///< The run's directory, relative to the result directory.
  bool trains_on_each_node = false;
  std::map<std::string, std::string> facts;  ///< The facts of the run that this run follows.
  suite::Policy policy;                      ///< Only the members that a node needs are stored.
};

void fields(auto& io, JobRecord& self) {
  RUNBENCH_MEMBERS(name, id, clusters, run, trains_on_each_node, facts);
  io("timeout", self.policy.timeout);
  io("stall", self.policy.stall);
  io("startup", self.policy.startup);
  io("grace", self.policy.grace);
  io("telemetry", self.policy.telemetry);
}

/// Returns an empty record if the file cannot be read, because the job was then never submitted.
JobRecord read_job_record(const store::RunDirectory& directory);

/// Finds the jobs that an earlier runbench submitted. It asks each cluster only once.
class EarlierJobs {
 public:
  /// The client must outlive this object. `root` is the result directory.
  EarlierJobs(const Client& client, std::filesystem::path root)
      : client_(client), root_(std::move(root)) {}

  /// Returns the record's job, unless Slurm never had it or has forgotten it. Throws if Slurm does
  /// not answer. It first waits for any sbatch that outlived its runbench.
  std::optional<Job> find(const JobRecord& record);

 private:
  const Client& client_;
  std::filesystem::path root_;
  std::map<std::string, Client::PartialListing> by_clusters_;
};

/// Throws if Slurm still has jobs that will write into this directory of a sweep or a search.
void check_has_no_jobs(const std::filesystem::path& directory);

/// Returns why Slurm ended the run, if it did. The cause comes from the job's last state, or from
/// Slurm's log if squeue has forgotten the job. It also applies to a run that seems to have passed,
/// because many trainers exit with 0 after SIGTERM.
std::optional<Failure> cause_of_ending(const Job& job, const store::RunDirectory& directory,
                                       const RunResult& result);

}  // namespace runbench::slurm
