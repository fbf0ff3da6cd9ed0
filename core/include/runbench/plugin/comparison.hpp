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
  std::string note;    ///< Why it was not checked, or what weakens the verdict.
  bool large = false;  ///< The estimate is worse than both 20% and the margin.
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
};

/// What to do about a verdict.
struct NextStep {
  std::string purpose;  ///< A phrase that starts with "to" and says what the command is for.
  std::string command;  ///< A line for a shell. Words in capitals are for the user to fill in.
  std::vector<std::string> argv;  ///< The same command as separate words, with no quoting.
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
