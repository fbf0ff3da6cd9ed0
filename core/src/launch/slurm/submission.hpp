#pragma once

#include <filesystem>
#include <string>

#include "launch/slurm/client.hpp"

namespace runbench::slurm {

/// Submits one job exactly once. sbatch can fail after Slurm has accepted the job, so it is called
/// again only after a query has shown that the job is not in the queue.
class Submission {
 public:
  /// The client and the request must outlive this object. The rest is as for `Client::submit`.
  Submission(const Client& client, const SlurmRequest& request, std::string name,
             std::filesystem::path script, std::filesystem::path log)
      : client_(client),
        request_(request),
        name_(std::move(name)),
        script_(std::move(script)),
        log_(std::move(log)) {}

  /// Returns true once Slurm has accepted or refused the job. Until then, call it again later.
  bool advance();

  bool is_accepted() const { return !last_.job.id.empty(); }
  const Job& job() const { return last_.job; }
  const std::string& error() const { return last_.error; }
  /// Returns whether a call that failed may still have reached Slurm.
  bool may_have_arrived() const { return may_have_arrived_; }

 private:
  bool search_queue();

  const Client& client_;
  const SlurmRequest& request_;
  std::string name_;
  std::filesystem::path script_;
  std::filesystem::path log_;
  Client::SubmitResult last_;
  bool may_have_arrived_ = false;
};

}  // namespace runbench::slurm
