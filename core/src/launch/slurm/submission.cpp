#include "launch/slurm/submission.hpp"

namespace runbench::slurm {

Submission::Submission(const Client& client, const SlurmRequest& request, std::string name,
                       std::filesystem::path script, std::filesystem::path journal)
    : client_(client),
      request_(request),
      name_(std::move(name)),
      script_(std::move(script)),
      journal_(std::move(journal)) {}

bool Submission::advance() {
  if (is_in_doubt_ && !look_for_it()) return false;
  if (!is_accepted()) receipt_ = client_.submit(request_, name_, script_, journal_);
  if (is_accepted()) return true;
  is_in_doubt_ |= receipt_.is_in_doubt;
  if (receipt_.is_in_doubt && !look_for_it()) return false;
  return is_accepted() || !receipt_.is_temporary;
}

/// Returns false if a cluster that may have the job does not answer. After sbatch has refused the
/// job outright, the answer of any cluster is enough.
bool Submission::look_for_it() {
  const Client::PartialListing listing = client_.list_available(client_.clusters());
  if (listing.jobs.contains(name_)) receipt_.job = listing.jobs.at(name_);
  return is_accepted() || !listing.silence || (listing.any_answered && !receipt_.is_temporary);
}

}  // namespace runbench::slurm
