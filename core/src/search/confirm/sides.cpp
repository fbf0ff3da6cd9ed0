#include "search/confirm/sides.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/files.hpp"
#include "history/identity.hpp"
#include "measure/metrics.hpp"
#include "search/ab/code_checks.hpp"
#include "search/ab/compare_variants.hpp"
#include "store/stored_document.hpp"

namespace runbench::search {
namespace fs = std::filesystem;

RUNBENCH_FIELDS(Sides::Record, subject, checkout, commit, why_no_old_code, sweep_seconds,
                is_prepared);

namespace {

constexpr const char* kRecordFile = "confirm.json";
constexpr const char* kOldTree = "trees/a";

std::string subject_of(const Comparison& comparison, const FinishedSweep& sweep) {
  return fmt::format("{} against {}", history::digest_of(sweep.session.directory().stored_runs()),
                     history::digest_of({.provenance = comparison.base->provenance}));
}

/// Returns the suite's time limit for a run, or else one that ends an old commit that hangs. The
/// limit leaves time for the caches that a new clone must fill.
double timeout_for(const Results& measured, const suite::Policy& policy) {
  constexpr double kTimesTheLongestRun = 3;
  constexpr double kSecondsToFillCaches = 600;
  double longest = 0;
  for (const CaseResult& result : measured.cases)
    longest = std::max(longest, value_of(result.metrics, measure::kWallTime).value_or(0));
  return policy.timeout.value_or(kTimesTheLongestRun * longest + kSecondsToFillCaches);
}

/// Keeps the runs that confirmed other results, or an attempt that never reached its first run.
void move_aside(const fs::path& folder) {
  if (!fs::exists(folder)) return;
  int number = 1;
  while (fs::exists(fmt::format("{}.{}", folder.string(), number))) ++number;
  fs::rename(folder, fmt::format("{}.{}", folder.string(), number));
}

void set_up_or_throw(Variant& variant, SearchContext& context) {
  if (!set_up_or_abort(variant, context)) throw Error("the set-up was interrupted");
}

}  // namespace

void check_is_unchanged(const launch::Session::Changes& changes, const char* when) {
  if (changes.names.empty()) return;
  throw Error(fmt::format("{} has changed {}: {}", changes.subject, when,
                          launch::list_changes(changes.names)));
}

Sides::Sides(const Comparison& comparison, const FinishedSweep& sweep, SearchContext& context)
    : sweep_(sweep),
      context_(context),
      root_(sweep.session.directory().root() / store::kConfirmFolder) {
  Value& overrides = context_.changes.overrides;
  overrides.set(suite::key_of(&suite::Policy::fail_fast), false);
  overrides.set(suite::key_of(&suite::Policy::timeout),
                timeout_for(*comparison.candidate, sweep.session.policy()));

  const std::string subject = subject_of(comparison, sweep);
  if (fs::exists(root_ / kRecordFile)) record_ = store::read_document<Record>(root_ / kRecordFile);
  if (record_.subject == subject && record_.is_prepared) return;
  record_ = {.subject = subject, .sweep_seconds = sweep.seconds};
  begin(comparison);
}

void Sides::begin(const Comparison& comparison) {
  check_is_unchanged(sweep_.session.changes(), "since the sweep");
  try {
    old_code_.emplace(comparison, sweep_.session.directory(), context_);
    record_.commit = old_code_->commit();
    record_.checkout = old_code_->checkout();
  } catch (const Error& error) {
    record_.why_no_old_code = error.what();
  }
}

std::vector<Difference> Sides::old_settings() const {
  return old_code_ ? old_code_->settings() : std::vector<Difference>();
}

void Sides::save() const {
  store::write_document(root_ / kRecordFile, record_, formats::Durability::machine);
}

void Sides::give_up_old_code(const std::string& reason) {
  record_.commit.clear();
  record_.why_no_old_code = reason;
  save();
  context_.observer.note("only the new code runs again, because " + reason);
}

template <class Step>
void Sides::with_old_code(Step step) {
  try {
    if (has_old_code()) step();
  } catch (const Error& error) {
    if (context_.stop.stop_requested()) throw;
    give_up_old_code(error.what());
  }
}

std::unique_ptr<Variant> Sides::create(const std::string& name, const char* folder,
                                       suite::Planned planned) {
  const suite::Policy& policy = sweep_.session.policy();
  planned.config.policy = policy;
  planned.config.policy.fail_fast = false;
  planned.config.policy.timeout =
      context_.changes.overrides[suite::key_of(&suite::Policy::timeout)].number();
  planned.pool = suite::pool_for(policy, planned.sweep.accelerator);
  planned.environment.merge(system::Environment(sweep_.session.environment()));
  return Variant::create(name, root_ / folder, std::move(planned), context_);
}

/// The old set-up goes first, so that the new one undoes whatever it installs outside its clone.
void Sides::create_variants() {
  move_aside(root_);
  formats::make_directories(root_);
  // The directory is often in the checkout, where git would take the clone for a submodule.
  formats::write_atomically(root_ / ".gitignore", "*\n");
  const suite::Sweep& measured = sweep_.session.directory().sweep();
  with_old_code([&] {
    old_ = create(short_id(commit()), "a", old_code_->check_out(root_ / kOldTree, context_));
    set_up_or_throw(*old_, context_);
  });
  const bool was_disturbed =
      old_ && !measured.plan.setup.commands.empty() && !sweep_.session.code_changes().empty();

  new_ = create("new", "b", {.sweep = measured, .config = measured.config});
  set_up_or_throw(*new_, context_);
  if (was_disturbed) check_is_unchanged(sweep_.session.changes(), "during the old commit's set-up");
  with_old_code([&] {
    check_build_is_kept(*old_, *new_);
    check_runs_old_code(*old_, root_ / kOldTree, record_.checkout, commit());
  });
  record_.is_prepared = true;
  save();
}

void Sides::open_variants() {
  new_ = Variant::open("new", root_ / "b", context_);
  with_old_code([&] { old_ = Variant::open(short_id(commit()), root_ / "a", context_); });
}

void Sides::prepare() {
  record_.is_prepared ? open_variants() : create_variants();
  if (has_old_code()) old_->set_clone({root_ / kOldTree, record_.checkout});
}

}  // namespace runbench::search
