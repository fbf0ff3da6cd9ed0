#include "search/variant.hpp"

#include <fmt/format.h>

#include "launch/code/code_record.hpp"
#include "launch/preflight.hpp"
#include "measure/outcome.hpp"
#include "store/reparse.hpp"

namespace runbench::search {
namespace fs = std::filesystem;

void RelabelingObserver::note(const std::string& message) {
  if (said_.insert(message).second) audience_.note(message);
}

void RelabelingObserver::warning(const std::string& message) {
  if (said_.insert(message).second) audience_.warning(message);
}

void RelabelingObserver::run_started(const RunLabel& run) {
  audience_.run_started(relabelled(run));
}

void RelabelingObserver::run_queued(const RunLabel& run, const std::string& job_id) {
  audience_.run_queued(relabelled(run), job_id);
}

void RelabelingObserver::run_progressed(const RunLabel& run, const RunProgress& progress) {
  audience_.run_progressed(relabelled(run), progress);
}

void RelabelingObserver::run_finished(const RunLabel& run, const RunResult& result) {
  audience_.run_finished(relabelled(run), result);
}

RunLabel RelabelingObserver::relabelled(const RunLabel& run) const {
  return {run.case_id, run.repeat, label_.number, label_.total, label_.variant};
}

bool SearchContext::is_over_budget() const {
  return budget &&
         std::chrono::steady_clock::now() - start > std::chrono::duration<double>(*budget);
}

Contender::Contender(std::string name, store::ResultDirectory directory,
                     const suite::Policy& policy, devices::Pool pool,
                     system::Environment environment, SearchContext& context)
    : name_(std::move(name)),
      directory_(std::move(directory)),
      lock_(store::lock_existing(directory_.root())),
      session_{directory_,
               policy,
               std::move(pool),
               std::move(environment),
               loader::catalog_of(context.registry),
               context.observer,
               context.stop,
               context.changes.retry_failed},
      scheduler_(session_) {
  session_.policy.pack = false;
  session_.policy.detach = false;
  launch::check_pool(directory_.sweep(), session_.policy, session_.pool, session_.observer);
}

std::unique_ptr<Contender> Contender::create(std::string name, const fs::path& root,
                                             suite::Planned planned, SearchContext& context) {
  launch::preflight(planned.sweep, planned.environment);
  launch::check_slurm(planned.sweep, planned.environment);
  const suite::Policy& policy = planned.config.policy;
  planned.sweep.open_ended = true;
  planned.sweep.config = suite::read_config(suite::without(
      planned.sweep.config.document, &suite::Policy::repeat, &suite::Judging::baseline));
  formats::make_directories(root);
  return std::unique_ptr<Contender>(new Contender(
      std::move(name), store::ResultDirectory::create(root, std::move(planned.sweep), {}), policy,
      std::move(planned.pool), std::move(planned.environment), context));
}

std::unique_ptr<Contender> Contender::open(std::string name, const fs::path& root,
                                           SearchContext& context) {
  auto directory = store::ResultDirectory::open(root);
  const suite::Sweep& sweep = directory.sweep();
  const suite::Policy policy =
      suite::resumed_config(sweep.config, context.changes.overrides).policy;
  devices::Pool pool = suite::pool_for(policy, sweep.accelerator);
  directory.load_parsers(loader::catalog_of(context.registry));
  suite::check_devices(sweep.plan.cases, pool);
  launch::preflight(sweep, system::current_environment());
  return std::unique_ptr<Contender>(new Contender(std::move(name), std::move(directory), policy,
                                                  std::move(pool), system::current_environment(),
                                                  context));
}

std::optional<Failure> Contender::set_up() {
  if (!directory_.sweep().plan.setup.commands.empty()) session_.observer.note("preparing " + name_);
  if (scheduler_.set_up()) return std::nullopt;
  return set_up_failure().value_or(Failure{FailureKind::cancelled, "it was interrupted"});
}

std::optional<Failure> Contender::set_up_failure() {
  const std::optional<RunResult> result = scheduler_.settled({});
  if (!result || !result->failure || measure::was_interrupted(*result)) return std::nullopt;
  Failure failure = *result->failure;
  if (!failure.file.empty()) failure.file = directory_.root() / failure.file;
  return failure;
}

void Contender::check_code_is_unchanged() const {
  const std::vector<std::string> changes = launch::code_changes(directory_, environment());
  if (changes.empty()) return;
  throw Aborted(fmt::format("the code of {} has changed since its set-up: {}", name_,
                            launch::list_changes(changes)),
                "restore it and resume, or start again. A set-up must not replace what another "
                "variant runs");
}

void Contender::accept_current_code() {
  if (directory_.sweep().plan.setup.commands.empty() ||
      launch::code_changes(directory_, environment()).empty())
    return;
  directory_.outdate_all_runs();
  scheduler_.set_up();
}

bool Contender::has_runs() const { return fs::exists(directory_.root() / "runs"); }

Results Contender::blank_results() const {
  Results results = store::pending_results(directory_.sweep());
  results.directory = directory_.root();
  return results;
}

Contender::Slot Contender::next_slot(std::size_t case_index) {
  return {&directory_.sweep().plan.cases.at(case_index), runs_taken_[case_index] + 1};
}

bool Contender::has_stored_next_run(std::size_t case_index) {
  return scheduler_.remaining({next_slot(case_index)}).empty();
}

std::optional<RunResult> Contender::next_run(std::size_t case_index,
                                             const std::vector<std::string>& curves) {
  const Slot slot = next_slot(case_index);
  const bool is_new = !has_stored_next_run(case_index);
  if (is_new) scheduler_.run(scheduler_.remaining(scheduler_.prerequisites().with_leaders(slot)));
  const auto last = directory_.last_try(slot);
  std::optional<RunResult> result = last ? last->stored() : std::nullopt;
  if (!result || measure::is_undone(*result)) return std::nullopt;
  if (is_new && last->left_survivors(slot.point->plan))
    return std::nullopt;  // They may hold a device, and the scheduler has said so.

  ++runs_taken_[case_index];
  Results alone{.directory = directory_.root(), .cases = {{.runs = {*std::move(result)}}}};
  store::add_curves(alone, curves, session_.catalog);
  return std::move(alone.cases.front().runs.front());
}

}  // namespace runbench::search
