// Slurm's commands. Nothing here needs sacct, or a job that squeue has forgotten.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runbench/suite.hpp"
#include "system/environment.hpp"

namespace runbench::slurm {

/// A job as squeue shows it.
struct Entry {
  std::string id;
  std::string state;
  std::string reason;

  bool is_waiting() const;
  bool has_ended() const;
};

/// The user's jobs, by name.
using Listing = std::map<std::string, Entry>;

/// From what squeue prints for `Client::list`, and sbatch for `Client::submit`.
Listing read_listing(std::string_view output);
std::optional<std::string> read_job_id(std::string_view output);

class Client {
 public:
  explicit Client(system::Environment environment);

  /// Whether this process is inside an allocation.
  bool is_in_allocation() const;

  /// Throws if Slurm cannot be reached, or could never run such a job.
  void check(const SlurmRequest& request) const;

  struct Receipt {
    std::string id;  ///< Empty if sbatch failed, even though the job may have been accepted.
    std::string complaint;
    bool is_queue_full = false;  ///< By the site's limit.
    bool is_controller_away = false;
  };
  /// Until sbatch has ended, `journal` is locked, even if this process dies.
  Receipt submit(const SlurmRequest& request, const std::string& name,
                 const std::filesystem::path& script, const std::filesystem::path& journal) const;

  /// One query for all jobs. Throws if it fails.
  Listing list() const;

  /// Throws if it fails. A job that has ended is no error.
  void cancel(const std::vector<std::string>& ids, bool only_if_waiting) const;

 private:
  struct Answer {
    bool succeeded = false;
    std::string text;
  };
  std::string program(const std::string& name) const;
  void check_allocation(const SlurmRequest& request) const;
  Answer ask(std::vector<std::string> argv) const;

  system::Environment environment_;
};

}  // namespace runbench::slurm
