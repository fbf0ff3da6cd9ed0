#include "runbench/tune.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "api/api.hpp"
#include "compare/next_step.hpp"
#include "formats/files.hpp"
#include "formats/tree.hpp"
#include "launch/preflight.hpp"
#include "launch/session.hpp"
#include "measure/metrics.hpp"
#include "measure/outcome.hpp"
#include "runbench/run.hpp"
#include "search/tune/probes.hpp"
#include "store/stored_document.hpp"
#include "suite/matrix.hpp"
#include "suite/planner.hpp"

namespace runbench {
namespace search {
namespace {

/// Chooses the next command. In order of priority, it reruns a failed set-up, continues an
/// unfinished search, reruns a failure, widens the range, or measures the fastest case.
class TuneAdviser {
 public:
  TuneAdviser(const Tuning& tuning, const TuneOptions& options)
      : tuning_(tuning), options_(options) {}

  NextStep advise() const {
    if (tuning_.setup_failure && tuning_.setup_failure->kind != FailureKind::cancelled)
      return rerun(*tuning_.setup_failure);
    if (first_at(TunedCase::Limit::unfinished) != nullptr) {
      return tune_again("to continue the search", options_.low, options_.high,
                        {"--reuse", "--out", comparison::display_path(tuning_.directory)});
    }
    for (const TunedCase& tuned : tuning_.cases) {
      if (tuned.largest && tuned.limit != TunedCase::Limit::failure) continue;
      const TunedCase::Probe& failed = *std::ranges::find_if(
          tuned.probes, [&](const TunedCase::Probe& probe) { return probe.value > tuned.largest; });
      if (tuned.limit == TunedCase::Limit::memory && failed.value > options_.step)
        return tune_again("to search below the range", options_.step, failed.value - options_.step,
                          only(tuned));
      return rerun(failed.failure.value_or(Failure()));
    }
    if (const TunedCase* open = first_at(TunedCase::Limit::range)) {
      const std::int64_t top = open->largest.value_or(0);
      return tune_again("to search above the range", top, 8 * std::max(top, options_.step),
                        only(*open));
    }
    return measure(*std::ranges::max_element(
        tuning_.cases, {}, [&](const TunedCase& tuned) { return top_rate(tuned); }));
  }

 private:
  using Words = std::vector<std::string>;

  std::string suite() const {
    return comparison::display_path(store::suite_file(tuning_.directory));
  }

  const TunedCase* first_at(TunedCase::Limit limit) const {
    const auto found = std::ranges::find(tuning_.cases, limit, &TunedCase::limit);
    return found == tuning_.cases.end() ? nullptr : &*found;
  }

  std::optional<double> top_rate(const TunedCase& tuned) const {
    const auto probe =
        std::ranges::find(tuned.probes, tuned.fastest.value_or(-1), &TunedCase::Probe::value);
    return probe == tuned.probes.end() ? std::nullopt : value_of(probe->metrics, tuning_.metric);
  }

  Words only(const TunedCase& tuned) const {
    Words words;
    for (const Value::Member& own : tuned.params.map()) {
      const auto differs = [&](const TunedCase& other) {
        return other.params[own.first] != own.second;
      };
      if (own.second.is_scalar() && std::ranges::any_of(tuning_.cases, differs))
        words.insert(words.end(), {"--only", own.first + '=' + own.second.text()});
    }
    return words;
  }

  NextStep rerun(const Failure& failure) const {
    if (failure.file.empty())
      return comparison::next_step("to see the status of each run",
                                   {"report", comparison::display_path(tuning_.directory)});
    const auto script =
        (std::filesystem::path(tuning_.directory) / failure.file).replace_filename("command.sh");
    return comparison::next_command("to run the failed command yourself",
                                    {comparison::display_path(script)});
  }

  NextStep tune_again(const char* purpose, std::int64_t low, std::int64_t high, Words words) const {
    if (options_.step != 1) words.insert(words.begin(), {"--step", std::to_string(options_.step)});
    words.insert(words.begin(), {"tune", suite(), "--max",
                                 fmt::format("{}={}..{}", options_.parameter, low, high)});
    return comparison::next_step(purpose, words);
  }

  NextStep measure(const TunedCase& tuned) const {
    std::string values = std::to_string(tuned.largest.value_or(0));
    const bool fastest_is_smaller = tuned.fastest && tuned.fastest != tuned.largest;
    if (fastest_is_smaller) values = fmt::format("{},{}", tuned.fastest.value_or(0), values);
    Words words = only(tuned);
    words.insert(words.begin(),
                 {"run", suite(), "--matrix", options_.parameter + '=' + values, "--repeat", "5"});
    return comparison::next_step(
        fastest_is_smaller ? "to see whether the fastest value is really faster than the largest"
                           : "to check that the largest value fits every time",
        words);
  }

  const Tuning& tuning_;
  const TuneOptions& options_;
};

bool ran_out_of_memory(const std::optional<Failure>& failure) {
  return failure && failure->kind == FailureKind::oom;
}

/// If any repeat runs out of memory, the value does not fit, whatever the other repeats did.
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

/// Returns the metric that decides which value is fastest. It must be a rate, because a step takes
/// longer with a larger batch.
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

/// The search for one combination of the other parameters.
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
        fails_fast_(std::exchange(planned_.config.policy.fail_fast, false)) {
    if (planned_.config.dry_run) throw DryRun(suite::preview(std::move(planned_), observer));
    stored_suite_ =
        suite::with_absolute_paths(planner_.document(), planned_, loader::catalog_of(registry));
    planned_.config.policy.detach = false;
    launch::preflight(planned_, observer);
    for (const PlannedCase& point : std::exchange(planned_.sweep.plan.cases, {})) {
      if (point.params[options.parameter].integer() != range_.lowest()) continue;
      const Value params = planner_.other_params(point);
      searches_.push_back({{suite::case_id(params), params}, range_});
    }
  }

  Tuning tune() && {
    lock_ = launch::claim_directory(planned_.config, planned_.sweep.plan.plugin, observer_);
    root_ = lock_.directory;
    observer_.note(fmt::format("tuning {} in {}", options_.parameter, root_.string()));
    const auto search = [&] {
      for (bool should_continue = true; should_continue && !stop_.stop_requested();)
        should_continue = run_round();
      return std::move(*this).conclude();
    };
    return launch::with_errors_as_aborted(root_, search, "tune again with --reuse --out");
  }

 private:
  /// Returns whether to run another round.
  bool run_round() {
    std::vector<PlannedCase>& cases = planned_.sweep.plan.cases;
    const std::size_t earlier = cases.size();
    std::vector<std::pair<TuneSearch*, std::int64_t>> tries;
    std::set<std::int64_t> values;
    for (TuneSearch& search : searches_) {
      const std::optional<std::int64_t> value = search.bracket.next();
      if (!value) continue;
      tries.emplace_back(&search, *value);
      values.insert(*value);
    }
    if (tries.empty()) return false;
    planned_.sweep.plan.setup = planner_.plan_setup(values);
    for (const auto& [search, value] : tries)
      cases.push_back(planner_.plan(search->tuned.id, value));

    bool should_continue = run_from(earlier);
    if (results_.setup_failure) return false;
    for (std::size_t i = 0; i < tries.size(); ++i) {
      const CaseResult& result = results_.cases[earlier + i];
      TunedCase::Probe probe = probe_of(result, tries[i].second);
      should_continue &= has_ended(result) && (!fails_fast_ || probe.status == Status::ok ||
                                               ran_out_of_memory(probe.failure));
      if (has_ended(result)) tries[i].first->record(std::move(probe));
    }
    return should_continue;
  }

  /// Runs the sweep's cases from `first` on. Returns false if the set-up failed or a process
  /// survived.
  bool run_from(std::size_t first) {
    if (first == 0) {
      session_ = launch::Session::start(std::move(lock_), planned_, {registry_, observer_, stop_},
                                        stored_suite_);
    }
    const bool needs_set_up = first == 0 || session_->extend(planned_.sweep);
    const bool is_set_up = !needs_set_up || session_->set_up(/*keeps_runs=*/first > 0);
    std::vector<launch::Slot> slots = session_->slots(first);
    std::erase_if(slots, [this](launch::Slot slot) { return is_known(slot); });
    const bool may_continue = is_set_up && session_->run(slots);
    results_ = session_->directory().stored_runs();
    return may_continue;
  }

  /// Returns whether an earlier tuning in this directory showed that the run fits, or does not.
  bool is_known(launch::Slot slot) {
    const auto last =
        session_->remaining({slot}).empty() ? session_->directory().last_try(slot) : std::nullopt;
    const auto result =
        last && last->was_planned_as(slot.point->plan) ? last->stored() : std::nullopt;
    return result && (result->status == Status::ok || ran_out_of_memory(result->failure));
  }

  Tuning conclude() && {
    Tuning tuning{planned_.sweep.plan.plugin, options_.parameter, rate_among(results_), root_,
                  results_.setup_failure};
    for (TuneSearch& search : searches_)
      tuning.cases.push_back(std::move(search).conclude(tuning.metric));
    tuning.next = TuneAdviser(tuning, options_).advise();
    if (results_.cases.empty()) return tuning;
    session_->directory().store_summary(results_);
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
  Value stored_suite_;
  bool fails_fast_;  ///< Stop at any failure but running out of memory.
  std::vector<TuneSearch> searches_;
  std::filesystem::path root_;
  store::DirectoryLock lock_;  ///< The session takes it over in the first round.
  std::unique_ptr<launch::Session> session_;
  Results results_;
};

}  // namespace
}  // namespace search

Tuning tune(const Suite& suite, const TuneOptions& options, Registry& registry, Observer& observer,
            const std::stop_token& stop) {
  return search::Tuner(suite, options, registry, observer, stop).tune();
}

}  // namespace runbench
