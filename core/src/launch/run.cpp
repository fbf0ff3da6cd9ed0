#include "runbench/run.hpp"

#include "formats/tree.hpp"
#include "launch/preflight.hpp"
#include "launch/scheduler.hpp"
#include "store/directory_lock.hpp"
#include "suite/planner.hpp"

namespace runbench {
namespace fs = std::filesystem;
namespace {

Results carry_out(launch::Sitting sitting) {
  const store::ResultDirectory& directory = sitting.directory;
  try {
    launch::Scheduler(std::move(sitting)).run();
    Results results = directory.stored_results();
    directory.store_summary(results);
    return results;
  } catch (const std::runtime_error& error) {
    throw Aborted(error.what(), "finished runs are kept; once that is mended: runbench resume " +
                                    directory.root().string());
  }
}

store::DirectoryLock claim_for(const suite::Sweep& sweep, Observer& observer) {
  const Value& out = sweep.document["out"];
  return out.is_null() ? store::claim_default(sweep.plan.plugin)
                       : store::claim(formats::path_of(out), observer);
}

}  // namespace

Results run(const Suite& suite, Registry& registry, Observer& observer,
            const std::stop_token& stop) {
  suite::Planned planned = suite::plan_sweep(suite, registry.catalog(), observer);
  launch::preflight(planned.sweep, planned.environment);
  const store::DirectoryLock lock = claim_for(planned.sweep, observer);
  const auto directory = store::ResultDirectory::create(lock.directory, std::move(planned.sweep));
  return carry_out({directory, suite::policy_of(directory.sweep().document),
                    std::move(planned.pool), std::move(planned.environment), registry.catalog(),
                    observer, stop});
}

Results resume(const fs::path& directory, const ResumeOptions& options, Registry& registry,
               Observer& observer, const std::stop_token& stop) {
  formats::check_keys(options.overrides, suite::resumable_keys(), "resume", "setting");
  const auto stored = store::ResultDirectory::open(directory);
  const store::DirectoryLock lock = store::lock_existing(directory);
  Suite suite(stored.sweep().document);
  suite.override_with(options.overrides);

  launch::Sitting sitting{stored,
                          suite::policy_of(suite.document()),
                          devices::find_pool(suite.document()["devices"]),
                          system::current_environment(),
                          registry.catalog(),
                          observer,
                          stop,
                          options.retry_failed};
  stored.load_parsers(registry.catalog());
  suite::check_devices(stored.sweep().plan.cases, sitting.pool);
  launch::preflight(stored.sweep(), sitting.environment);
  return carry_out(std::move(sitting));
}

}  // namespace runbench
