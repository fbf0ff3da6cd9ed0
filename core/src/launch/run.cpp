#include "runbench/run.hpp"

#include <set>

#include "compare/compare.hpp"
#include "compare/next_step.hpp"
#include "formats/text.hpp"
#include "launch/aborted.hpp"
#include "launch/baseline.hpp"
#include "launch/claim.hpp"
#include "launch/code/code_record.hpp"
#include "launch/gate_watch.hpp"
#include "launch/preflight.hpp"
#include "launch/scheduler.hpp"
#include "api/result_files.hpp"
#include "runbench/compare.hpp"
#include "store/directory_lock.hpp"
#include "store/suite_file.hpp"
#include "suite/absolute_paths.hpp"
#include "suite/planner.hpp"

namespace runbench {
namespace fs = std::filesystem;
namespace {

Results execute(launch::Session session, Registry& registry) {
  const store::ResultDirectory& directory = session.directory;
  Observer& observer = session.observer;
  if (const std::optional<Error> shortage = launch::shortage_of_space(directory.root()))
    observer.warning(shortage->what());
  return launch::once_begun(directory.root(), [&] {
    const std::optional<Results> base = directory.baseline();
    const suite::Config config = launch::judging_config(directory.sweep());
    const auto judge = [&](Results results) {
      return comparison::compare(*base, std::move(results), config, registry);
    };
    if (base && session.policy.fail_fast) {
      launch::GateWatch watch({judge(store::pending_results(directory.sweep())), config.judging},
                              [&] { return judge(directory.stored_runs()); });
      session.fails_its_gates = [&, watch = std::move(watch)](const PlannedCase& point) mutable {
        return watch.finds_shortfall(directory.stored_case(point));
      };
    }
    launch::schedule(session);
    Results results = directory.stored_runs();
    if (base) {
      results.comparison = judge(results);
      write_comparison_files(*results.comparison, directory.root(), registry, observer);
    }
    directory.store_summary(results);
    api::write_result_files(results, registry, observer);
    return results;
  });
}

void warn_of_dropped_cases(const fs::path& directory, const suite::Sweep& sweep,
                           Observer& observer) {
  std::set<std::string> dropped;
  const auto earlier = store::ResultDirectory::open(directory);
  for (const PlannedCase& point : earlier.sweep().plan.cases) dropped.insert(point.id);
  for (const PlannedCase& point : sweep.plan.cases) dropped.erase(point.id);
  if (dropped.empty()) return;
  observer.warning(
      formats::counted(dropped.size(), "earlier case") +
      " will be left out of the reports; the runs stay, and come back with a suite that has them");
}

/// Throws if the code has changed, and resuming would put new runs beside runs of the old code.
/// Where no run would be kept anyway, the sweep starts afresh.
void prepare_to_resume(const launch::Session& session) {
  const store::ResultDirectory& directory = session.directory;
  const std::vector<std::string> changes = launch::code_changes(directory, session.environment);
  if (changes.empty()) return;
  launch::Scheduler scheduler(session);
  bool keeps_a_run = false;
  bool starts_a_run = false;
  for (const PlannedCase& point : directory.sweep().plan.cases) {
    for (int repeat = 1; repeat <= directory.repeats(); ++repeat) {
      const bool is_done = scheduler.remaining({{&point, repeat}}).empty();
      const auto last = directory.last_try({&point, repeat});
      const bool is_with_slurm = last && !last->has_result();  // `remaining` settles any other.
      (is_done || is_with_slurm ? keeps_a_run : starts_a_run) = true;
    }
  }
  if (!keeps_a_run) return launch::outdate_other_code(session);
  if (!starts_a_run) return;
  throw Error("the code has changed since the sweep began: " + launch::list_changes(changes),
              "restore it, or do all the runs again: " +
                  comparison::next_step(
                      {}, {comparison::display_path(store::suite_file(directory.root())), "--out",
                           comparison::display_path(directory.root()), "--reuse"})
                      .command);
}

}  // namespace

Results run(const Suite& suite, Registry& registry, Observer& observer,
            const std::stop_token& stop) {
  suite::Planned planned = suite::plan_sweep(suite, loader::catalog_of(registry), observer);
  if (planned.config.dry_run) throw DryRun(suite::preview(std::move(planned), observer));
  launch::preflight(planned.sweep, planned.environment);
  const suite::Policy& policy = planned.config.policy;
  launch::check_pool(planned.sweep, policy, planned.pool, observer);
  for (const std::string& wait : launch::check_slurm(planned.sweep, planned.environment))
    observer.note(wait);
  const std::optional<Results> base = launch::read_baseline(planned, registry);

  const auto is_plugins = [&](const fs::path& out) {
    return launch::plugin_reads(out, planned.sweep, registry);
  };
  const store::DirectoryLock lock = launch::claim_out(planned, is_plugins, observer);
  if (store::ResultDirectory::is_one(lock.directory))
    warn_of_dropped_cases(lock.directory, planned.sweep, observer);
  const Value as_run =
      suite::with_absolute_paths(suite.document(), planned, loader::catalog_of(registry));
  const auto directory =
      store::ResultDirectory::create(lock.directory, std::move(planned.sweep), base);
  store::write_suite_file(directory.root(), as_run, planned.environment);
  launch::Session session{directory,
                          policy,
                          std::move(planned.pool),
                          std::move(planned.environment),
                          loader::catalog_of(registry),
                          observer,
                          stop,
                          planned.config.reuse};
  launch::outdate_other_code(session);
  return execute(std::move(session), registry);
}

Results resume(const fs::path& directory, const ResumeOptions& options, Registry& registry,
               Observer& observer, const std::stop_token& stop) {
  suite::check_resumable(options.overrides);
  if (options.max_repeat || options.budget)
    throw Error("max_repeat and budget are for resume_ab and resume_bisect");
  const auto stored = store::ResultDirectory::open(directory);
  const store::DirectoryLock lock = store::lock_existing(directory);
  const suite::Policy policy =
      suite::resumed_config(stored.sweep().config, options.overrides).policy;

  launch::Session session{stored,
                          policy,
                          suite::pool_for(policy, stored.sweep().accelerator),
                          system::current_environment(),
                          loader::catalog_of(registry),
                          observer,
                          stop,
                          options.retry_failed};
  stored.load_parsers(loader::catalog_of(registry));
  suite::check_devices(stored.sweep().plan.cases, session.pool);
  launch::check_pool(stored.sweep(), session.policy, session.pool, observer);
  launch::preflight(stored.sweep(), session.environment);
  prepare_to_resume(session);
  return execute(std::move(session), registry);
}

}  // namespace runbench
