// Reads what Slurm's commands print. The phrases are those of Slurm 22.05 to 26.05.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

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

}  // namespace runbench::slurm
