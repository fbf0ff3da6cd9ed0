#include "runbench/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "api/api.hpp"
#include "compare/next_step.hpp"
#include "formats/text.hpp"
#include "launch/gate_watch.hpp"
#include "launch/preflight.hpp"
#include "launch/session.hpp"
#include "measure/metrics.hpp"
#include "measure/outcome.hpp"
#include "runbench/compare.hpp"
#include "runbench/history.hpp"
#include "search/confirm/confirm.hpp"
#include "search/profile/profiled_runs.hpp"
#include "store/stored_document.hpp"
#include "suite/planner.hpp"

namespace runbench {
namespace fs = std::filesystem;
namespace {

using launch::Session;

/// Returns how many seconds the runs took, if this call did all of them.
std::optional<double> run_remaining(Session& session, bool retry_failed, Observer& observer,
                                    const launch::Scheduler::RegressionCheck& has_regressed) {
  const std::string root = session.directory().root();
  std::vector<launch::Slot> slots = session.remaining(session.slots(), retry_failed);
  observer.note(fmt::format("{} to do in {}", formats::counted(slots.size(), "run"), root));
  if (!session.set_up()) return std::nullopt;
  // A set-up that changes the code supersedes the earlier runs.
  if (!session.directory().sweep().plan.setup.commands.empty())
    slots = session.remaining(session.slots(), retry_failed);
  const auto start = std::chrono::steady_clock::now();
  session.run(slots, has_regressed);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (session.policy().detach && !slots.empty())
    observer.note(
        "the jobs keep running; to collect them, and submit any others: runbench resume " + root);
  return slots.size() == session.slots().size() ? std::optional(elapsed.count()) : std::nullopt;
}

double total_wall_time(const Results& results) {
  double seconds = 0;
  for (const CaseResult& result : results.cases) {
    for (const RunResult& run : result.runs)
      seconds += value_of(run.metrics, measure::kWallTime).value_or(0);
  }
  return seconds;
}

/// A sweep that `fail_fast` ended is a failed night. Any other sweep with runs left to do is still
/// under way, and is recorded when it has been resumed.
void record_night(const fs::path& history, const Results& results, bool fails_fast,
                  Observer& observer) {
  const auto any_run = [&](auto holds) {
    return std::ranges::any_of(results.cases, [&](const CaseResult& result) {
      return std::ranges::any_of(result.runs, holds);
    });
  };
  const bool has_failed =
      any_run([](const RunResult& run) { return run.status == Status::failed; });
  const std::string name = comparison::display_path(history);
  if (any_run(measure::is_undone) && !(fails_fast && has_failed))
    return observer.note("the sweep has not finished, so it is not recorded in " + name);
  const bool is_known = add_to_history(history, results) == HistoryAddition::unchanged;
  observer.note(fmt::format("the sweep {} recorded in {}", is_known ? "was already" : "is", name));
}

/// Does the runs that the directory lacks, judges the results, confirms the suspects, writes the
/// reports, and records the sweep in its history.
Results execute(Session& session, const ResumeOptions& options, const Session::Caller& caller) {
  Registry& registry = caller.registry;
  Observer& observer = caller.observer;
  const store::ResultDirectory& directory = session.directory();
  return launch::with_errors_as_aborted(directory.root(), [&] {
    const std::optional<Results> base = directory.baseline();
    const suite::Config config = launch::judging_config(directory.sweep());
    const std::optional<fs::path> history = launch::history_to_keep(config);
    const auto judge = [&](Results results) {
      return base ? api::compare(*base, std::move(results), config, registry)
                  : api::compare_with_history(std::move(results), config, registry);
    };
    launch::Scheduler::RegressionCheck has_regressed;
    if (base && session.policy().fail_fast) {
      launch::GateWatch watch({judge(store::pending_results(directory.sweep())), config.judging},
                              [&] { return judge(directory.stored_runs()); });
      has_regressed = [&, watch = std::move(watch)](const PlannedCase& point) mutable {
        return watch.finds_regression(directory.stored_case(point));
      };
    }
    const auto seconds = run_remaining(session, options.retry_failed, observer, has_regressed);
    Results results = directory.stored_runs();
    if (base || history) {
      results.comparison = judge(results);
      Comparison& verdict = *results.comparison;
      search::confirm_suspects(
          verdict, {session, seconds.value_or(total_wall_time(results)), options}, caller);
      verdict.next = comparison::step_after(
          verdict, comparison::display_path(history ? *history : *config.judging.baseline));
      write_comparison_files(verdict, directory.root(), registry, observer);
    }
    directory.store_summary(results);
    api::write_result_files(results, registry, observer);
    if (history) record_night(*history, results, session.policy().fail_fast, observer);
    if (session.policy().profile) search::profile_sweep(session, results, caller);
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
  launch::check_history(planned, registry);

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
  return execute(*session, {.retry_failed = reuses}, {registry, observer, stop});
}

Results resume(const fs::path& directory, const ResumeOptions& options, Registry& registry,
               Observer& observer, const std::stop_token& stop) {
  suite::check_resumable(options.overrides);
  if (options.max_repeat || options.budget)
    throw Error("--max-repeat and --budget are for the directory of an 'ab' or a 'bisect'");
  const auto session = Session::resume(directory, options.overrides, {registry, observer, stop});
  check_code_to_resume(*session, options.retry_failed);
  return execute(*session, options, {registry, observer, stop});
}

}  // namespace runbench
