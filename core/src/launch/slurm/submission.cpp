#include "launch/slurm/submission.hpp"

namespace runbench::slurm {

bool Submission::advance() {
  if (may_have_arrived_ && !search_queue()) return false;
  if (!is_accepted()) last_ = client_.submit(request_, name_, script_, log_);
  if (is_accepted()) return true;
  may_have_arrived_ |= last_.may_have_arrived;
  if (last_.may_have_arrived && !search_queue()) return false;
  return is_accepted() || !last_.is_temporary;
}

/// Returns false if a cluster that may have the job does not answer. After sbatch has refused the
/// job outright, the answer of any cluster is enough.
bool Submission::search_queue() {
  const Client::PartialListing listing = client_.list_available(client_.clusters());
  if (listing.jobs.contains(name_)) last_.job = listing.jobs.at(name_);
  return is_accepted() || !listing.error || (listing.any_answered && !last_.is_temporary);
}

}  // namespace runbench::slurm
