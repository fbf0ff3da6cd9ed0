// Finding the jobs that an earlier runbench left with Slurm.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "launch/slurm/client.hpp"
#include "launch/slurm/ticket.hpp"
#include "store/run_directory.hpp"

namespace runbench::slurm {

/// sbatch's messages, in the result directory. Each sbatch holds a lock on it.
constexpr const char* kJournal = "sbatch.log";

/// A ticket that cannot be read is that of a job which was never submitted.
Ticket ticket_of(const store::RunDirectory& directory);

/// Finds the jobs of a result directory's tickets, and asks each cluster only once.
class EarlierJobs {
 public:
  /// The client must outlive it.
  EarlierJobs(const Client& client, std::filesystem::path root)
      : client_(client), root_(std::move(root)) {}

  /// The ticket's job, unless Slurm never had it or has forgotten it. Throws if Slurm does not
  /// answer. It first waits for any sbatch that outlived its runbench.
  std::optional<Entry> find(const Ticket& ticket);

 private:
  const Client& client_;
  std::filesystem::path root_;
  std::map<std::string, Client::PartialListing> by_clusters_;
};

/// Throws if Slurm still has jobs that will write into this directory of a sweep or a search.
void check_has_no_jobs(const std::filesystem::path& directory);

}  // namespace runbench::slurm
