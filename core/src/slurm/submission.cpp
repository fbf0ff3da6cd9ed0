#include "slurm/submission.hpp"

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

/// False if Slurm does not answer.
bool Submission::look_for_it() {
  try {
    if (const Listing listing = client_.list(client_.clusters()); listing.contains(name_))
      receipt_.job = listing.at(name_);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace runbench::slurm
