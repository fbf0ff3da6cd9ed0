#include "search/confirm/confirm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "compare/compare.hpp"
#include "compare/confirmation.hpp"
#include "formats/text.hpp"
#include "formats/units.hpp"
#include "measure/hardware.hpp"
#include "measure/outcome.hpp"
#include "search/confirm/sides.hpp"

namespace runbench::search {
namespace {

using comparison::Rerun;
using comparison::Suspect;

/// Unless the user sets a budget, there is always time for this many pairs, or for as many runs.
constexpr int kAssuredPairs = 4;

constexpr const char* kInterrupted = "they were interrupted";

/// Does the runs that `comparison::confirm` asks for, until the time is up.
class Reruns {
 public:
  Reruns(const Results& measured, Sides& sides, const suite::Policy& policy, SearchContext& context)
      : measured_(measured),
        sides_(sides),
        context_(context),
        assured_runs_(policy.confirm_budget ? 0 : 2 * kAssuredPairs) {
    context_.budget = policy.confirm_budget.value_or(sides.sweep_seconds());
    context_.start = std::chrono::steady_clock::now();
  }

  std::optional<Rerun> next(const Suspect& suspect) {
    const bool has_old_code = sides_.has_old_code();
    if (has_old_code != had_old_code_) return std::nullopt;  // The caller starts again.
    Case& point = cases_[suspect.id];
    if (!has_old_code && point.used < point.new_runs.size())
      return Rerun{.candidate = point.new_runs[point.used++]};
    if (!may_run(suspect, point)) return std::nullopt;

    const bool old_is_first = has_old_code && point.new_runs.size() % 2 == 0;
    place_in_pair_ = 0;
    Rerun rerun;
    if (old_is_first && !(rerun.base = run_old(suspect))) return std::nullopt;
    if (!run_new(suspect, point)) return std::nullopt;
    if (has_old_code && !old_is_first && !(rerun.base = run_old(suspect))) return std::nullopt;
    rerun.candidate = point.new_runs[point.used++];
    return rerun;
  }

  /// Starts the calls again, with or without the old code. The new code's runs so far count again.
  void rewind() {
    had_old_code_ = sides_.has_old_code();
    for (auto& [id, point] : cases_) point.used = 0;
  }

  int count() const { return count_; }
  /// Says why a run that was asked for could not be done.
  const std::string& problem() const { return problem_; }

 private:
  struct Case {
    std::vector<RunResult> new_runs;
    std::size_t used = 0;
    bool has_failed = false;
  };

  /// Returns the case's index in the variant's plan, or nothing if the variant lacks it.
  std::optional<std::size_t> index_in(const Variant& variant, const std::string& id) {
    const auto [ids, is_new] = indices_.try_emplace(&variant);
    if (is_new) {
      const Results blank = variant.blank_results();
      for (std::size_t i = 0; i < blank.cases.size(); ++i) ids->second[blank.cases[i].id] = i;
    }
    return ids->second.contains(id) ? std::optional(ids->second.at(id)) : std::nullopt;
  }

  /// The runs that an earlier call stored cost no time, so they are always allowed.
  bool may_run(const Suspect& suspect, const Case& point) {
    Variant& current = sides_.new_side();
    if (point.has_failed) return false;
    if (current.has_stored_next_run(index_in(current, suspect.id).value())) return true;
    if (context_.stop.stop_requested()) {
      problem_ = kInterrupted;
    } else if (count_ >= assured_runs_ && context_.is_over_budget()) {
      problem_ = "the time for them ran out";
    } else {
      if (!std::exchange(has_checked_code_, true))
        check_is_unchanged(current.changes(), "since the sweep");
      return true;
    }
    return false;
  }

  /// Returns nothing if the run was interrupted. Throws if its hardware makes it no evidence.
  std::optional<RunResult> run(Variant& variant, std::size_t index, const Suspect& suspect) {
    context_.observer.set_label(
        {.number = ++place_in_pair_, .total = had_old_code_ ? 2U : 1U, .variant = variant.name()});
    const bool must_end = context_.stop.stop_requested() && !variant.has_stored_next_run(index);
    std::optional<RunResult> result = must_end ? std::nullopt : variant.next_run(index, {});
    if (!result) {
      problem_ = kInterrupted;
      return result;
    }
    ++count_;
    CaseResult all = *std::ranges::find(measured_.cases, suspect.id, &CaseResult::id);
    all.runs.push_back(*result);
    if (const auto reason = measure::unlike_hardware(all, all)) throw Error(*reason);
    return result;
  }

  static std::string failure_of(const RunResult& run, const std::string& id) {
    return fmt::format("failed the case '{}': {}", id,
                       run.failure ? run.failure->message : run.reason);
  }

  std::optional<RunResult> run_old(const Suspect& suspect) {
    Variant& old = sides_.old_side();
    const auto index = index_in(old, suspect.base_id);
    if (!index) {
      sides_.give_up_old_code(fmt::format("its settings give no case '{}'", suspect.base_id));
      return std::nullopt;
    }
    std::optional<RunResult> result = run(old, *index, suspect);
    if (!result || result->status == Status::ok) return result;
    sides_.give_up_old_code(
        fmt::format("the commit {} {}", old.name(), failure_of(*result, suspect.base_id)));
    return std::nullopt;
  }

  bool run_new(const Suspect& suspect, Case& point) {
    Variant& current = sides_.new_side();
    std::optional<RunResult> result = run(current, index_in(current, suspect.id).value(), suspect);
    point.has_failed = !result || result->status != Status::ok;
    if (result && point.has_failed) problem_ = "the new code " + failure_of(*result, suspect.id);
    if (!point.has_failed) point.new_runs.push_back(*std::move(result));
    return !point.has_failed;
  }

  const Results& measured_;
  Sides& sides_;
  SearchContext& context_;
  int assured_runs_;
  int count_ = 0;
  std::size_t place_in_pair_ = 0;
  bool had_old_code_ = false;
  bool has_checked_code_ = false;
  std::string problem_;
  std::map<std::string, Case> cases_;
  std::map<const Variant*, std::map<std::string, std::size_t>> indices_;
};

void announce(const std::vector<Suspect>& suspects, const Sides& sides, const suite::Policy& policy,
              Observer& observer) {
  std::vector<std::string> ids;
  for (const Suspect& suspect : suspects) ids.push_back(suspect.id);
  observer.note(fmt::format("confirming {}: {}; --no-confirm skips this",
                            formats::counted(ids.size(), "suspect"), launch::list_changes(ids)));
  observer.note(sides.has_old_code()
                    ? fmt::format("the commit {} and the new code run alternately, each after its "
                                  "own set-up",
                                  short_id(sides.commit()))
                    : "only the new code runs again, because " + sides.why_no_old_code());
  for (const Difference& setting : sides.old_settings()) {
    observer.note(fmt::format("the old commit runs with its recorded {}: {} in place of {}",
                              setting.name, setting.base.quoted(), setting.candidate.quoted()));
  }
  observer.note(
      policy.confirm_budget
          ? "the extra runs may take " + formats::format_duration(*policy.confirm_budget)
          : fmt::format("the extra runs may take as long as the sweep did ({}), or {} runs if that "
                        "is more",
                        formats::format_duration(sides.sweep_seconds()), 2 * kAssuredPairs));
}

/// Throws if more runs could clear a suspect wrongly, or if the user does not want to wait for
/// them.
void check_can_rerun(const Comparison& comparison, const suite::Policy& policy) {
  if (policy.detach) throw Error("--detach waits for no job");
  if (comparison::is_in_plugin_format(*comparison.base))
    throw Error("the baseline is another tool's file, whose rules allow no second attempt");
  for (const CaseResult& result : comparison.candidate->cases) {
    if (std::ranges::any_of(result.runs, measure::is_undone))
      throw Error("the sweep has not finished");
  }
}

bool has_finding(const Comparison& comparison, Finding finding) {
  const auto among = [&](const std::map<std::string, MetricChange>& changes) {
    return std::ranges::any_of(changes,
                               [&](const auto& entry) { return entry.second.finding == finding; });
  };
  return among(comparison.shifts) ||
         std::ranges::any_of(comparison.cases, among, &CaseComparison::metrics);
}

Comparison rerun_suspects(const Comparison& original, const std::vector<Suspect>& suspects,
                          const FinishedSweep& sweep, const launch::Session::Caller& caller) {
  const suite::Policy& policy = sweep.session.policy();
  check_can_rerun(original, policy);
  SearchContext context{caller.registry, RelabelingObserver(caller.observer), caller.stop,
                        std::nullopt, sweep.resumed};
  Sides sides(original, sweep, context);
  const auto check_is_fair = [&] {
    if (policy.pack && !sides.has_old_code())
      throw Error("a run on its own cannot clear a packed run, and " + sides.why_no_old_code());
  };
  check_is_fair();
  announce(suspects, sides, policy, context.observer);
  sides.prepare();

  const std::vector<Difference> changes =
      environment_changes(original.base->provenance, sweep.session.directory());
  Reruns reruns(*original.candidate, sides, policy, context);
  Comparison judged;
  bool has_finished = false;
  for (bool had_old_code = !sides.has_old_code(); had_old_code != sides.has_old_code();) {
    check_is_fair();
    had_old_code = sides.has_old_code();
    reruns.rewind();
    judged = original;
    has_finished =
        comparison::confirm(judged, {had_old_code, !changes.empty()},
                            [&](const Suspect& suspect) { return reruns.next(suspect); });
  }
  if (sides.has_old_code()) Variant::check_data_is_unchanged({&sides.old_side()});

  Confirmation& done = judged.confirmation.value();
  done.base_commit = sides.commit();
  done.runs = reruns.count();
  std::vector<std::string> reasons;
  if (!sides.has_old_code())
    reasons.push_back("the old code was not used, because " + sides.why_no_old_code());
  if (!has_finished)
    reasons.push_back("the extra runs did not finish, because " + reruns.problem());
  done.reason = formats::join(reasons, "; ");
  if (has_finding(judged, Finding::environment)) done.cause = changes;
  return judged;
}

}  // namespace

void confirm_suspects(Comparison& comparison, const FinishedSweep& sweep,
                      const launch::Session::Caller& caller) {
  if (!sweep.session.policy().confirm) return;
  const std::vector<Suspect> suspects = comparison::find_suspects(comparison);
  if (suspects.empty()) return;
  try {
    comparison = rerun_suspects(comparison, suspects, sweep, caller);
  } catch (const std::runtime_error& error) {
    comparison.confirmation = {.reason = std::string("the suspects were not confirmed, because ") +
                                         error.what()};
  }
}

}  // namespace runbench::search
