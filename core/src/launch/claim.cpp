#include "launch/claim.hpp"

#include "launch/slurm/job_record.hpp"
#include "store/result_directory.hpp"
#include "suite/unused_flags.hpp"

namespace runbench::launch {

store::DirectoryLock claim_out(
    const suite::Planned& planned,
    const std::function<bool(const std::filesystem::path&)>& holds_other_results,
    Observer& observer) {
  suite::refuse_unused_launch_flags(planned);
  if (!planned.config.out) return store::claim_default(planned.sweep.plan.plugin);
  const std::filesystem::path& directory = *planned.config.out;
  const auto keeps_results = [&] {
    slurm::check_has_no_jobs(directory);
    return planned.config.reuse && store::ResultDirectory::is_one(directory);
  };
  return store::claim(
      directory, [&] { return holds_other_results(directory); }, keeps_results, observer);
}

}  // namespace runbench::launch
