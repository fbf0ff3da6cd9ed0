#include "runbench/tune.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "formats/files.hpp"
#include "formats/tree.hpp"
#include "launch/aborted.hpp"
#include "launch/claim.hpp"
#include "launch/code/code_record.hpp"
#include "launch/preflight.hpp"
#include "launch/scheduler.hpp"
#include "measure/metrics.hpp"
#include "measure/outcome.hpp"
#include "api/result_files.hpp"
#include "runbench/run.hpp"
#include "search/tune_advice.hpp"
#include "search/tune_bracket.hpp"
#include "search/tune_planner.hpp"
#include "store/directory_lock.hpp"
#include "store/stored_document.hpp"
#include "store/suite_file.hpp"
#include "suite/absolute_paths.hpp"
#include "suite/matrix.hpp"

namespace runbench {
namespace search {
namespace {

bool ran_out_of_memory(const std::optional<Failure>& failure) {
  return failure && failure->kind == FailureKind::oom;
}

/// One repeat that runs out of memory shows that the value does not fit, whatever the others did.
TunedCase::Probe probe_of(const CaseResult& result, std::int64_t value) {
  TunedCase::Probe probe{value, result.status, result.metrics};
  for (const RunResult& run : result.runs) {
    if (!probe.failure || ran_out_of_memory(run.failure)) probe.failure = run.failure;
  }
  return probe;
}

bool has_ended(const CaseResult& result) {
  return std::ranges::none_of(result.runs, measure::is_undone);
}

/// A step takes longer with a larger batch, so only a rate can say which value is fastest.
std::string rate_among(const Results& results) {
  if (std::ranges::count(results.columns, measure::kThroughput) > 0) return measure::kThroughput;
  for (const std::string& name : results.columns) {
    for (const CaseResult& result : results.cases) {
      if (value_of(result.metrics, name) && result.metrics.at(name).better == Better::higher)
        return name;
    }
  }
  return {};
}

/// The search of one case.
struct TuneSearch {
  TunedCase tuned;
  Bracket bracket;

  void record(TunedCase::Probe probe) {
    using Answer = Bracket::Answer;
    bracket.record(probe.value, probe.status == Status::ok         ? Answer::passed
                                : ran_out_of_memory(probe.failure) ? Answer::out_of_memory
                                                                   : Answer::failed);
    tuned.probes.push_back(std::move(probe));
  }

  TunedCase conclude(const std::string& rate) && {
    std::ranges::sort(tuned.probes, {}, &TunedCase::Probe::value);
    tuned.limit = bracket.limit();
    std::optional<double> best;
    for (const TunedCase::Probe& probe : tuned.probes) {
      if (probe.status != Status::ok) continue;
      tuned.largest = probe.value;
      if (value_of(probe.metrics, rate) <= best) continue;
      best = value_of(probe.metrics, rate);
      tuned.fastest = probe.value;
    }
    return std::move(tuned);
  }
};

/// Each round tries one value for every case, so that packing and Slurm can run them side by side.
/// The directory's sweep grows by the cases that are tried.
class Tuner {
 public:
  Tuner(const Suite& suite, const TuneOptions& options, Registry& registry, Observer& observer,
        std::stop_token stop)
      : options_(options),
        range_(options),
        registry_(registry),
        observer_(observer),
        stop_(std::move(stop)),
        planner_(suite, options.parameter, loader::catalog_of(registry), observer),
        planned_(planner_.plan_ends(range_.lowest(), range_.highest())),
        policy_(planned_.config.policy),
        fails_fast_(std::exchange(policy_.fail_fast, false)) {
    if (planned_.config.dry_run) throw DryRun(suite::preview(std::move(planned_), observer));
    as_run_ =
        suite::with_absolute_paths(planner_.document(), planned_, loader::catalog_of(registry));
    launch::preflight(planned_.sweep, planned_.environment);
    launch::check_pool(planned_.sweep, policy_, planned_.pool, observer);
    launch::check_slurm(planned_.sweep, planned_.environment);
    policy_.detach = false;
    for (const PlannedCase& point : std::exchange(planned_.sweep.plan.cases, {})) {
      if (point.params[options.parameter].integer() != range_.lowest()) continue;
      const Value params = planner_.other_params(point);
      climbs_.push_back({{suite::case_id(params), params}, range_});
    }
  }

  Tuning tune() && {
    const store::DirectoryLock lock = launch::claim_out(
        planned_, [](const std::filesystem::path& /*directory*/) { return false; }, observer_);
    root_ = lock.directory;
    observer_.note(fmt::format("tuning {} in {}", options_.parameter, root_.string()));
    const auto search = [&] {
      for (bool goes_on = true; goes_on && !stop_.stop_requested();) goes_on = play_round();
      return std::move(*this).conclude();
    };
    return launch::once_begun(root_, search, "tune again with --reuse --out");
  }

 private:
  using Slot = launch::Scheduler::Slot;

  /// Returns whether there is reason to go on.
  bool play_round() {
    std::vector<PlannedCase>& cases = planned_.sweep.plan.cases;
    const std::size_t earlier = cases.size();
    std::vector<std::pair<TuneSearch*, std::int64_t>> tries;
    std::set<std::int64_t> values;
    for (TuneSearch& climb : climbs_) {
      const std::optional<std::int64_t> value = climb.bracket.next();
      if (!value) continue;
      tries.emplace_back(&climb, *value);
      values.insert(*value);
    }
    if (tries.empty()) return false;
    Plan setup = planner_.plan_setup(values);
    const bool needs_set_up =
        earlier == 0 || detail::encode(setup) != detail::encode(planned_.sweep.plan.setup);
    planned_.sweep.plan.setup = std::move(setup);
    for (const auto& [climb, value] : tries) cases.push_back(planner_.plan(climb->tuned.id, value));

    bool goes_on = run_from(earlier, needs_set_up);
    if (results_.setup_failure) return false;
    for (std::size_t i = 0; i < tries.size(); ++i) {
      const CaseResult& result = results_.cases[earlier + i];
      TunedCase::Probe probe = probe_of(result, tries[i].second);
      goes_on &= has_ended(result) &&
                 (!fails_fast_ || probe.status == Status::ok || ran_out_of_memory(probe.failure));
      if (has_ended(result)) tries[i].first->record(std::move(probe));
    }
    return goes_on;
  }

  /// Runs the sweep's cases from `first` on. Returns whether the machine is fit for more.
  bool run_from(std::size_t first, bool needs_set_up) {
    const store::ResultDirectory directory = store_sweep(needs_set_up);
    const launch::Session session{
        directory, policy_, planned_.pool, planned_.environment, loader::catalog_of(registry_),
        observer_, stop_};
    if (first == 0) launch::outdate_other_code(session);
    launch::Scheduler scheduler(session);
    const bool is_set_up = !needs_set_up || scheduler.set_up(/*keeps_runs=*/first > 0);
    const std::vector<Slot> slots = unanswered(directory, first, scheduler);
    if (is_set_up) scheduler.run(slots);
    results_ = directory.stored_runs();

    // A process that cannot be killed holds memory, and would make the limit seem lower.
    const auto left_survivors = [&](Slot slot) {
      const auto last = directory.last_try(slot);
      return last && last->left_survivors(slot.point->plan);
    };
    return is_set_up && std::ranges::none_of(slots, left_survivors);
  }

  /// `create` outdates an earlier set-up, but keeps a copy of the sweep, which most rounds need
  /// not.
  store::ResultDirectory store_sweep(bool needs_set_up) const {
    if (!needs_set_up) {
      formats::write_atomically(root_ / store::kSweepFile,
                                store::json_with_commands(planned_.sweep),
                                formats::Durability::machine);
      return store::ResultDirectory::open(root_);
    }
    auto directory = store::ResultDirectory::create(root_, planned_.sweep, std::nullopt);
    store::write_suite_file(root_, as_run_, planned_.environment);
    return directory;
  }

  /// The runs of the cases from `first` on, less those that an earlier tuning answered.
  static std::vector<Slot> unanswered(const store::ResultDirectory& directory, std::size_t first,
                                      launch::Scheduler& scheduler) {
    const auto is_answered = [&](Slot slot) {
      const auto last =
          scheduler.remaining({slot}).empty() ? directory.last_try(slot) : std::nullopt;
      const auto result =
          last && last->was_planned_as(slot.point->plan) ? last->stored() : std::nullopt;
      return result && (result->status == Status::ok || ran_out_of_memory(result->failure));
    };
    const std::vector<PlannedCase>& cases = directory.sweep().plan.cases;
    std::vector<Slot> slots;
    for (int repeat = 1; repeat <= directory.repeats(); ++repeat) {
      for (std::size_t i = first; i < cases.size(); ++i) slots.push_back({&cases[i], repeat});
    }
    std::erase_if(slots, is_answered);
    return slots;
  }

  Tuning conclude() && {
    Tuning tuning{planned_.sweep.plan.plugin, options_.parameter, rate_among(results_), root_,
                  results_.setup_failure};
    for (TuneSearch& climb : climbs_)
      tuning.cases.push_back(std::move(climb).conclude(tuning.metric));
    tuning.next = step_after_tuning(tuning, options_);
    if (results_.cases.empty()) return tuning;
    store::ResultDirectory::open(root_).store_summary(results_);
    api::write_result_files(results_, registry_, observer_);
    formats::write_atomically(root_ / "tuning.json", report(tuning, "json"));
    return tuning;
  }

  const TuneOptions& options_;
  Bracket range_;
  Registry& registry_;
  Observer& observer_;
  std::stop_token stop_;
  ProbePlanner planner_;
  suite::Planned planned_;
  Value as_run_;
  suite::Policy policy_;
  bool fails_fast_;  ///< At a failure other than running out of memory.
  std::vector<TuneSearch> climbs_;
  std::filesystem::path root_;
  Results results_;
};

}  // namespace
}  // namespace search

Tuning tune(const Suite& suite, const TuneOptions& options, Registry& registry, Observer& observer,
            const std::stop_token& stop) {
  return search::Tuner(suite, options, registry, observer, stop).tune();
}

}  // namespace runbench
