#include "search/ab/variant.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/text.hpp"
#include "launch/preflight.hpp"
#include "measure/outcome.hpp"
#include "search/git/linked_data.hpp"
#include "store/run_details.hpp"
#include "suite/planner.hpp"
#include "system/clone_links.hpp"
#include "system/probe_names.hpp"

namespace runbench::search {
namespace fs = std::filesystem;
namespace {

/// Without a leader, this returns the state after the set-up.
StartingState state_after(const PlannedCase* leader, const Clone& clone) {
  return {clone, leader == nullptr ? "set-up" : "case-" + store::directory_name(leader->id)};
}

std::optional<Aborted> error_for_refused_programs(const Clone& clone) {
  const std::vector<std::string> names = refused_programs(clone.tree);
  if (names.empty()) return std::nullopt;
  return Aborted(
      fmt::format("runbench did not let the job start {}, because that could write to your own "
                  "data or environment through a link",
                  formats::join(names, " and ")),
      fmt::format("if it overwrites none of your untracked files, start again with {}={}",
                  system::kTrustedProgramsVariable, formats::join(names, ",")));
}

std::optional<Aborted> error_for_changed_data(const std::vector<std::string>& changes) {
  if (changes.empty()) return std::nullopt;
  return Aborted("there is no verdict, because data that the jobs read has changed: " +
                     launch::list_changes(changes),
                 "the finished runs are kept; start again when nothing else writes to that data");
}

}  // namespace

std::unique_ptr<Variant> Variant::create(std::string name, const fs::path& root,
                                         suite::Planned planned, SearchContext& context) {
  // The search starts its runs one by one, and needs each result before it chooses the next run.
  planned.config.policy.pack = planned.config.policy.detach = false;
  launch::preflight(planned, context.observer);
  planned.sweep.open_ended = true;
  planned.sweep.config = suite::read_config(suite::without(
      planned.sweep.config.document, &suite::Policy::repeat, &suite::Judging::baseline));
  formats::make_directories(root);
  auto session = launch::Session::start(store::lock_existing(root), std::move(planned),
                                        {context.registry, context.observer, context.stop});
  return std::unique_ptr<Variant>(new Variant(std::move(name), std::move(session), context));
}

std::unique_ptr<Variant> Variant::open(std::string name, const fs::path& root,
                                       SearchContext& context) {
  Value overrides = context.changes.overrides;
  for (const auto member : {&suite::Policy::pack, &suite::Policy::detach})
    overrides.set(suite::key_of(member), false);
  auto session =
      launch::Session::resume(root, overrides, {context.registry, context.observer, context.stop});
  return std::unique_ptr<Variant>(new Variant(std::move(name), std::move(session), context));
}

std::optional<Failure> Variant::set_up() {
  if (!directory().sweep().plan.setup.commands.empty())
    context_.observer.note("preparing " + name_);
  if (session_->set_up()) return std::nullopt;
  return set_up_failure().value_or(Failure{FailureKind::cancelled, "it was interrupted"});
}

std::optional<Failure> Variant::set_up_failure() {
  const std::optional<RunResult> result = session_->set_up_result();
  if (!result || !result->failure || measure::was_interrupted(*result)) return std::nullopt;
  Failure failure = *result->failure;
  if (!failure.file.empty()) failure.file = directory().root() / failure.file;
  return failure;
}

void Variant::check_code_is_unchanged() const {
  const std::vector<std::string> changes = session_->code_changes();
  if (changes.empty()) return;
  throw Aborted(fmt::format("the code of {} has changed since its set-up: {}", name_,
                            launch::list_changes(changes)),
                "restore it and resume, or start again. A set-up must not replace what another "
                "variant runs");
}

void Variant::accept_current_code() {
  if (directory().sweep().plan.setup.commands.empty() || session_->code_changes().empty()) return;
  directory().supersede_all_runs();
  session_->set_up();
}

bool Variant::has_runs() const { return fs::exists(directory().root() / "runs"); }

void Variant::check_data_is_unchanged(std::initializer_list<const Variant*> variants) {
  std::vector<fs::path> trees;
  for (const Variant* variant : variants) {
    if (!variant->tree_.empty()) trees.push_back(variant->tree_);
  }
  record_unseen_changes(trees);
  for (const fs::path& tree : trees) {
    const std::set<std::string> changes = recorded_changes(tree);
    if (const auto error = error_for_changed_data({changes.begin(), changes.end()}))
      throw Aborted(*error);
  }
}

void Variant::set_clone(const Clone& clone) {
  tree_ = clone.tree;
  session_->set_run_hooks({std::bind_front(&Variant::prepare_run, this, clone),
                           std::bind_front(&Variant::finish_run, this, clone)});
}

const PlannedCase* Variant::leader_of(const PlannedCase& point) const {
  const std::vector<launch::Slot> chain = session_->prerequisites().with_leaders({&point});
  return chain.size() > 1 ? chain[chain.size() - 2].point : nullptr;
}

void Variant::prepare_run(const Clone& clone, launch::Slot slot) const {
  if (const auto error = error_for_refused_programs(clone)) throw Aborted(*error);
  const StartingState state = state_after(leader_of(*slot.point), clone);
  if (state.is_recorded()) {
    if (const auto error = error_for_changed_data(state.changed_data())) throw Aborted(*error);
    state.restore();
  } else {
    state.record();
  }
  std::ranges::for_each(state.links_to_files(), forget_access);
}

/// A run that lacked a program, or may have read changed data, counts as interrupted.
void Variant::finish_run(const Clone& clone, launch::Slot slot, RunResult result) const {
  if (result.status == Status::skipped) return;
  const StartingState start = state_after(leader_of(*slot.point), clone);
  std::ranges::for_each(start.links_to_files(), mark_if_followed);
  constexpr std::size_t kEntriesAfterEachRun = 20'000;
  record_unseen_changes({clone.tree}, kEntriesAfterEachRun);
  std::optional<Aborted> error = error_for_refused_programs(clone);
  if (!error) error = error_for_changed_data(start.changed_data());
  if (error) {
    const Failure cause{FailureKind::cancelled, error->what()};
    const store::RunDirectory run(directory().root(), result.directory);
    run.record_cause(cause);
    measure::fail(result, cause);
    run.store(result);
    throw Aborted(*error);
  }
  if (std::ranges::any_of(directory().sweep().plan.cases,
                          [&](const PlannedCase& point) { return leader_of(point) == slot.point; }))
    state_after(slot.point, clone).record();
  state_after(nullptr, clone).restore_sources();
}

Results Variant::blank_results() const {
  Results results = store::pending_results(directory().sweep());
  results.directory = directory().root();
  return results;
}

launch::Slot Variant::next_slot(std::size_t case_index) {
  return {&directory().sweep().plan.cases.at(case_index), runs_taken_[case_index] + 1};
}

bool Variant::has_stored_next_run(std::size_t case_index) {
  return session_->remaining({next_slot(case_index)}, context_.changes.retry_failed).empty();
}

std::optional<RunResult> Variant::next_run(std::size_t case_index,
                                           const std::vector<std::string>& curves) {
  const launch::Slot slot = next_slot(case_index);
  if (!has_stored_next_run(case_index)) {
    const std::vector<launch::Slot> needed = session_->prerequisites().with_leaders(slot);
    if (!session_->run(session_->remaining(needed, context_.changes.retry_failed)))
      return std::nullopt;
  }
  const auto last = directory().last_try(slot);
  std::optional<RunResult> result = last ? last->stored() : std::nullopt;
  if (!result || measure::is_undone(*result)) return std::nullopt;

  ++runs_taken_[case_index];
  Results alone{.directory = directory().root(), .cases = {{.runs = {*std::move(result)}}}};
  store::add_curves(alone, curves, loader::catalog_of(context_.registry));
  return std::move(alone.cases.front().runs.front());
}

CheckedSuite check_suite(Suite suite, const Value& overrides, SearchContext& context) {
  loader::Catalog& catalog = loader::catalog_of(context.registry);
  suite.override_with(overrides);
  suite::Planned planned = suite::plan_sweep(suite, catalog, context.observer);
  if (planned.config.dry_run) throw DryRun(suite::preview(std::move(planned), context.observer));
  if (planned.config.policy.pack)
    context.observer.warning("runs that are compared share their devices, so 'pack' is ignored");
  Value document = suite::with_absolute_paths(suite.document(), planned, catalog);
  return {std::move(planned), suite::without(std::move(document), &suite::Judging::baseline)};
}

void seed_each_pair(suite::Planned& planned) {
  if (!planned.config.probe || planned.config.seed) return;
  for (PlannedCase& point : planned.sweep.plan.cases) {
    const auto trainer = std::ranges::find(point.plan.commands, kTrainer, &Command::name);
    if (!point.plan.reading.automatic || trainer == point.plan.commands.end()) continue;
    trainer->env.emplace(system::kProbePairSeed, "1");
    if (!planned.environment.contains("PYTHONHASHSEED"))
      trainer->env.emplace("PYTHONHASHSEED", "1");
  }
}

store::DirectoryLock start_search(const Suite& suite, const std::string& default_name,
                                  Observer& observer,
                                  const std::function<void(const fs::path&)>& fill) {
  suite::Config config = suite::read_config(suite.document());
  config.reuse = false;
  store::DirectoryLock lock = launch::claim_directory(config, default_name, observer);
  try {
    // The directory is often in the checkout, where git would take its work trees for submodules.
    formats::write_atomically(lock.directory / ".gitignore", "*\n");
    fill(lock.directory);
  } catch (const std::exception&) {
    std::error_code ignored;
    for (const fs::path& ours : std::vector<fs::path>(fs::directory_iterator(lock.directory), {}))
      fs::remove_all(ours, ignored);
    if (!config.out) fs::remove(lock.directory, ignored);
    throw;
  }
  observer.note("the results go to " + lock.directory.string());
  return lock;
}

void check_has_not_moved(const fs::path& began_in, const fs::path& root) {
  if (began_in != root) {
    throw Error(fmt::format("this search began in '{}', and its work trees only work in that place",
                            began_in.string()),
                "move the directory back, or start again");
  }
  if (!fs::is_directory(root / "trees"))
    throw Error(fmt::format("the work trees in '{}' are gone", root.string()), "start again");
}

}  // namespace runbench::search
