// Calls Slurm's commands, and reads what they print. Nothing here needs sacct, which many sites do
// not have.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runbench/suite.hpp"
#include "system/environment.hpp"

namespace runbench::slurm {

/// A job as squeue shows it. An id is unique only within its cluster.
struct Job {
  std::string id;
  std::string state;
  std::string reason;
  std::string cluster;  ///< Where the job was submitted. It is empty for the local cluster.

  bool is_waiting() const;
  bool has_ended() const;
};

/// The user's jobs, by name.
using Listing = std::map<std::string, Job>;

constexpr const char* kListingFormat = "--format=%i|%T|%j|%r";

/// Reads squeue's output in that format. Jobs belong to `cluster` unless a heading names another.
/// If a federated job has several copies, the listing keeps one that is not REVOKED.
Listing read_listing(std::string_view output, std::string cluster = "");

/// Reads the id and the cluster from the output of `sbatch --parsable`.
std::optional<Job> read_submitted_job(std::string_view output);

/// The GPUs of an allocation.
struct GpuCounts {
  int total = 0;
  int fewest_on_a_node = 0;
};

/// Reads the output of `scontrol --details show job`.
GpuCounts read_gpu_counts(std::string_view output);

/// Joins the lines of an error message, and leaves out the program's name.
std::string error_message_in(std::string_view errors);

/// Returns whether sbatch hit a limit that clears when other jobs end.
bool is_queue_full(std::string_view errors);
/// Returns whether sbatch has begun its own retries, which last for two minutes.
bool is_sbatch_retrying(std::string_view errors);
/// Returns whether the command got no answer. Its request may still have been carried out.
bool is_controller_unreachable(std::string_view errors);

class Client {
 public:
  explicit Client(system::Environment environment);

  /// Returns whether this process is inside an allocation.
  bool is_in_allocation() const;
  /// Returns whether Slurm says that the allocation has ended, or is being ended.
  bool has_allocation_ended() const;
  /// Returns the GPUs of that allocation. Throws if Slurm does not answer.
  GpuCounts allocated_gpus() const;

  /// Returns the clusters that new jobs may go to, as in SLURM_CLUSTERS, or "" for the local one.
  const std::string& clusters() const { return clusters_; }

  /// Throws if Slurm cannot be reached, or could never run such a job. If the job would wait for
  /// something other than the jobs ahead of it, this returns Slurm's reason.
  std::optional<std::string> check(const SlurmRequest& request) const;

  struct SubmitResult {
    Job job;  ///< It has no id if sbatch failed, even though Slurm may have accepted the job.
    std::string error;
    bool is_temporary = false;      ///< A later try may succeed.
    bool may_have_arrived = false;  ///< Slurm may have accepted the job.
  };
  /// Until sbatch has ended, `log` is locked, even if this process dies.
  SubmitResult submit(const SlurmRequest& request, const std::string& name,
                      const std::filesystem::path& script, const std::filesystem::path& log) const;

  struct PartialListing {
    Listing jobs;
    bool any_answered = false;
    std::optional<Error> error;  ///< Why a cluster did not answer, if one did not.
  };
  /// Returns the user's jobs on those clusters that answer. They are written as for `clusters()`.
  PartialListing list_available(const std::string& clusters) const;

  /// Cancels each job on its own cluster. Throws if that fails. A job that has ended is no error.
  void cancel(const std::vector<Job>& jobs, bool only_if_waiting) const;

 private:
  struct Answer {
    bool succeeded = false;
    std::string text;
  };
  std::vector<std::string> command(std::vector<std::string> argv,
                                   const std::string& clusters) const;
  Answer ask(std::vector<std::string> argv, const std::string& clusters) const;
  Answer ask_about_allocation(const std::vector<std::string>& argv) const;
  void check_allocation(const SlurmRequest& request) const;
  std::string try_trivial_job(const SlurmRequest& request) const;
  Answer squeue(const std::vector<std::string>& flags, const std::string& cluster) const;
  Listing list_one(const std::string& cluster, const std::vector<std::string>& flags) const;
  void follow_to_siblings(Listing& listing, const std::string& cluster) const;

  system::Environment environment_;
  std::string clusters_;
};

/// Returns the scancel commands that end the jobs, one for each cluster.
std::vector<std::vector<std::string>> cancel_commands(const std::vector<Job>& jobs);

}  // namespace runbench::slurm
