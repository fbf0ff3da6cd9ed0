#pragma once

#include <filesystem>
#include <string>

#include "launch/slurm/client.hpp"

namespace runbench::slurm {

/// One job's way into the queue. sbatch can fail after Slurm has taken the job, so it is called
/// again only once the queue has been seen without it.
class Submission {
 public:
  /// The client and the request must outlive it. The rest is as for `Client::submit`.
  Submission(const Client& client, const SlurmRequest& request, std::string name,
             std::filesystem::path script, std::filesystem::path journal);

  /// True once Slurm has taken or refused the job; otherwise it is worth calling again later.
  bool advance();

  /// Whether Slurm is known to have the job.
  bool is_accepted() const { return !receipt_.job.id.empty(); }
  const Entry& job() const { return receipt_.job; }
  const std::string& complaint() const { return receipt_.complaint; }
  /// Whether a call that failed may have reached Slurm all the same.
  bool is_in_doubt() const { return is_in_doubt_; }

 private:
  bool look_for_it();

  const Client& client_;
  const SlurmRequest& request_;
  std::string name_;
  std::filesystem::path script_;
  std::filesystem::path journal_;
  Client::Receipt receipt_;
  bool is_in_doubt_ = false;
};

}  // namespace runbench::slurm
