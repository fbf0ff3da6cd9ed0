#include "runbench/run.hpp"

#include <fmt/format.h>

#include <set>

#include "api/api.hpp"
#include "compare/next_step.hpp"
#include "formats/text.hpp"
#include "launch/gate_watch.hpp"
#include "launch/preflight.hpp"
#include "launch/session.hpp"
#include "runbench/compare.hpp"
#include "store/stored_document.hpp"
#include "suite/planner.hpp"

namespace runbench {
namespace fs = std::filesystem;
namespace {

using launch::Session;

void run_remaining(Session& session, bool retry_failed, Observer& observer,
                   const launch::Scheduler::RegressionCheck& has_regressed) {
  const std::string root = session.directory().root();
  std::vector<launch::Slot> slots = session.remaining(session.slots(), retry_failed);
  observer.note(fmt::format("{} to do in {}", formats::counted(slots.size(), "run"), root));
  if (!session.set_up()) return;
  // A set-up that changes the code supersedes the earlier runs.
  if (!session.directory().sweep().plan.setup.commands.empty())
    slots = session.remaining(session.slots(), retry_failed);
  session.run(slots, has_regressed);
  if (session.policy().detach && !slots.empty())
    observer.note(
        "the jobs keep running; to collect them, and submit any others: runbench resume " + root);
}

/// Does the runs that the directory lacks, judges the results and writes the reports.
Results execute(Session& session, bool retry_failed, Registry& registry, Observer& observer) {
  const store::ResultDirectory& directory = session.directory();
  return launch::with_errors_as_aborted(directory.root(), [&] {
    const std::optional<Results> base = directory.baseline();
    const suite::Config config = launch::judging_config(directory.sweep());
    const auto judge = [&](Results results) {
      return api::compare(*base, std::move(results), config, registry);
    };
    launch::Scheduler::RegressionCheck has_regressed;
    if (base && session.policy().fail_fast) {
      launch::GateWatch watch({judge(store::pending_results(directory.sweep())), config.judging},
                              [&] { return judge(directory.stored_runs()); });
      has_regressed = [&, watch = std::move(watch)](const PlannedCase& point) mutable {
        return watch.finds_regression(directory.stored_case(point));
      };
    }
    run_remaining(session, retry_failed, observer, has_regressed);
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

/// Throws if the code or the environment has changed, and resuming would put new runs beside old
/// ones. If no run would be kept anyway, the sweep starts again.
void check_code_to_resume(Session& session, bool retry_failed) {
  const store::ResultDirectory& directory = session.directory();
  const Session::Changes changes = session.changes();
  if (changes.names.empty()) return;
  std::vector<launch::Slot> to_start = session.remaining(session.slots(), retry_failed);
  // By now, only a try whose job is still running lacks a result.
  std::erase_if(to_start, [&](launch::Slot slot) {
    const auto last = directory.last_try(slot);
    return last && !last->has_result();
  });
  if (to_start.size() == session.slots().size()) return session.supersede_runs(changes);
  if (to_start.empty()) return;
  throw Error(fmt::format("{} has changed since the sweep began: {}", changes.subject,
                          launch::list_changes(changes.names)),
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
  launch::preflight(planned, observer);
  const std::optional<Results> base = launch::read_baseline(planned, registry);

  const auto holds_plugin_results = [&](const fs::path& out) {
    return launch::plugin_reads(out, planned.sweep, registry);
  };
  store::DirectoryLock lock = launch::claim_directory(planned.config, planned.sweep.plan.plugin,
                                                      observer, holds_plugin_results);
  if (store::ResultDirectory::is_one(lock.directory))
    warn_of_dropped_cases(lock.directory, planned.sweep, observer);
  const Value as_run =
      suite::with_absolute_paths(suite.document(), planned, loader::catalog_of(registry));
  const bool reuses = planned.config.reuse;
  const auto session =
      Session::start(std::move(lock), std::move(planned), {registry, observer, stop}, as_run, base);
  return execute(*session, /*retry_failed=*/reuses, registry, observer);
}

Results resume(const fs::path& directory, const ResumeOptions& options, Registry& registry,
               Observer& observer, const std::stop_token& stop) {
  suite::check_resumable(options.overrides);
  if (options.max_repeat || options.budget)
    throw Error("--max-repeat and --budget are for the directory of an 'ab' or a 'bisect'");
  const auto session = Session::resume(directory, options.overrides, {registry, observer, stop});
  check_code_to_resume(*session, options.retry_failed);
  return execute(*session, options.retry_failed, registry, observer);
}

}  // namespace runbench
