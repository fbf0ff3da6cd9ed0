// How new results stand against a base. `runbench compare --format json` prints the same tree.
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
  missing,  ///< In the base, and absent from the new results or lacking a gated metric there.
  added,
  newly_failed,
  recovered,
  known_failure,  ///< Failed on both sides. It does not affect the outcome.
};

struct StepDifference {
  std::int64_t step = 0;  ///< Or where neither series has steps, the position, from 1.
  double base = 0;
  double candidate = 0;
};

struct MetricChange {
  std::optional<double> base;
  std::optional<double> candidate;  ///< "new" in JSON.
  std::optional<double> change;     ///< candidate / base - 1.
  /// The low and high bounds of `change` at 95%, not corrected for the number of tests. Nothing
  /// where the noise is unknown, so that the margin alone decided.
  std::optional<std::array<double, 2>> interval;
  std::optional<double> noise;  ///< The relative standard deviation of one run, as it was judged.
  int base_runs = 0;
  int candidate_runs = 0;  ///< "new_runs" in JSON.
  /// For `unsure`: about how many runs a side, in all, would settle it. Nothing if too many.
  std::optional<int> runs_to_settle;
  /// For a gate on every step: the first point past the margin, and the furthest.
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
  std::string base_id;  ///< Of its counterpart in the base, if it has one.
  Value params;
  Verdict verdict = Verdict::unchecked;
  std::map<std::string, MetricChange> metrics;
  std::optional<Failure> failure;  ///< On the new side. Its file is a whole path.
  std::vector<Difference> differences;
};

/// What to do about a verdict.
struct NextStep {
  std::string purpose;  ///< As in "to settle the unsure cases".
  std::string command;  ///< A line for a shell. Words in capitals are for the user to fill in.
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
  /// The two sides, as `compare` saw them. They are no part of the JSON, so they are null in a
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
