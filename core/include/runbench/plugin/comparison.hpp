// How new results compare with a base. `runbench compare --format json` prints the same tree.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/failure.hpp"
#include "runbench/plugin/value.hpp"

namespace runbench {

/// The first five judge a metric, or a case by its worst metric. The rest judge only cases.
enum class Verdict {
  better,
  same,
  worse,
  unsure,
  unchecked,
  missing,  ///< The new results lack this case of the base, or one of its gated metrics.
  added,
  newly_failed,
  recovered,
  known_failure,  ///< The case failed on both sides. It does not affect the outcome.
};

struct StepDifference {
  std::int64_t step = 0;  ///< If neither series has steps, this is the position, counted from 1.
  double base = 0;
  double candidate = 0;
};

/// What is known about a result that looked like a regression.
enum class Finding {
  none,
  suspect,      ///< Neither more runs nor later nights have checked it yet.
  confirmed,    ///< More runs or later nights showed it too.
  environment,  ///< The old commit is now slow too, and something in the environment changed.
  fluke,        ///< More runs did not show it.
  slow_night,   ///< The old commit is slow too, but nothing that runbench records has changed.
};

/// When a metric left the accepted level of a history.
struct Onset {
  std::string time;  ///< The first night away from the level, in UTC. A commit may be empty.
  std::string commit;
  std::string good_time;  ///< The last night at the level.
  std::string good_commit;
  int nights = 0;        ///< The nights since then, which include the new results.
  int slow_nights = 0;   ///< How many of the newest nights in a row were a `slow_night`.
  bool gradual = false;  ///< The metric drifted, so it began to move before `time`.
};

struct MetricChange {
  std::optional<double> base;
  std::optional<double> candidate;  ///< "new" in JSON.
  std::optional<double> change;     ///< candidate / base - 1.
  /// The low and high bounds of `change` at 95%, not corrected for the number of tests. It is
  /// absent if the noise is unknown, in which case the margin alone decided.
  std::optional<std::array<double, 2>> interval;
  std::optional<double> noise;  ///< The relative standard deviation of one run, as it was judged.
  int base_runs = 0;
  int candidate_runs = 0;  ///< "new_runs" in JSON.
  /// For `unsure`, the estimated total of runs on each side that would decide the verdict. It is
  /// absent if too many would be needed.
  std::optional<int> runs_to_settle;
  /// For a gate on every step: the first point past the margin, and the largest difference.
  std::optional<StepDifference> first_difference;
  std::optional<StepDifference> worst_difference;
  Verdict verdict = Verdict::unchecked;
  double margin = 0;
  std::string unit;
  std::string note;  ///< Why it was not checked, or what weakens the verdict.
  /// The estimate is worse than both 20% and the margin, and also beyond a history's noise.
  bool large = false;
  Finding finding = Finding::none;
  std::optional<Onset> since;
  /// The case only moved with the whole suite, so the finding is in `Comparison::shifts`.
  bool in_shift = false;
  /// The change that remains without the effect that all cases share, if that was estimated.
  std::optional<double> own_change;
  int reruns = 0;  ///< The pairs, or the runs of the new code, that checked a suspect.
  /// What those runs measured: the new code against the old commit, or else against the base.
  std::optional<double> rerun_change;
};

/// Something besides the figures that differs: a driver, a package, a commit, an argument.
struct Difference {
  std::string name;
  Value base;  ///< A scalar, or null where that side has none.
  Value candidate;
};

struct CaseComparison {
  std::string id;
  std::string base_id;  ///< The id of the matching case in the base, if there is one.
  Value params;
  Verdict verdict = Verdict::unchecked;
  std::map<std::string, MetricChange> metrics;
  std::optional<Failure> failure;  ///< The new side's failure, with a full path as its file.
  std::vector<Difference> differences;
  /// For a case that got slower: sentences on where the added time went, if the runs show that.
  std::vector<std::string> why;
  /// `missing` or `unchecked`, if the case has a gap that only a regression takes precedence over.
  /// It is not part of the JSON.
  std::optional<Verdict> unless_worse;
};

/// What to do about a verdict.
struct NextStep {
  std::string purpose;  ///< A phrase that starts with "to" and says what the command is for.
  std::string command;  ///< A line for a shell. Words in capitals are for the user to fill in.
  std::vector<std::string> argv;  ///< The same command as separate words, with no quoting.
};

/// How the suspects of a comparison were checked.
struct Confirmation {
  enum class Method {
    pairs,   ///< The last good commit and the new code ran alternately.
    reruns,  ///< Only the new code ran again.
    nights,  ///< Nothing ran again, so the following nights of the history decide.
  };
  Method method = Method::nights;
  std::string base_commit;  ///< The commit that the pairs ran.
  int runs = 0;             ///< The number of extra runs, on both sides together.
  std::string reason;       ///< Why pairs were not used, or why the runs did not finish.
  /// The changes to which a finding of `environment` is attributed.
  std::vector<Difference> cause;
};

struct Results;

enum class Outcome { pass, regression, unsure, incomplete };

struct Comparison {
  Outcome verdict = Outcome::incomplete;
  std::string plugin;
  std::vector<std::string> gated;     ///< The metrics that were judged, in order.
  std::vector<CaseComparison> cases;  ///< In the base's order, then those added.
  std::vector<Difference> differences;
  std::vector<std::string> warnings;
  bool strict = false;  ///< `unsure` counts as a failure.
  std::optional<NextStep> next;
  /// By metric, a change that the whole suite shares. The base of each is 1.
  std::map<std::string, MetricChange> shifts;
  std::optional<Confirmation> confirmation;
  /// If the base is the accepted level of a history, this is the number of its earlier entries.
  std::optional<int> history_entries;
  /// The two sides, as `compare` saw them. They are not part of the JSON, so they are null in a
  /// stored comparison and in one that a plugin is given.
  std::shared_ptr<const Results> base;
  std::shared_ptr<const Results> candidate;

  /// Returns whether an `unsure` case fails the comparison. A large change does, even if not
  /// strict.
  bool fails_when_unsure(const CaseComparison& judged) const {
    for (const auto& [name, change] : judged.metrics) {
      if (change.large) return true;
    }
    return strict;
  }
};

}  // namespace runbench
