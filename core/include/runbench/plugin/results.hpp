// What a suite measured. `--format json` prints the same tree.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/description.hpp"
#include "runbench/plugin/failure.hpp"
#include "runbench/plugin/value.hpp"

namespace runbench {

enum class Status {
  ok,
  failed,
  incomplete,  ///< The run ended early, and no error was seen.
  pending,
  skipped,
};

struct Figure {
  std::optional<double> value;  ///< A missing value is never 0.
  std::string unit;
  std::optional<Better> better;
  std::string scope;  ///< "sampled" if telemetry gave it. Different scopes are never compared.
  /// The rule that computed the value from a series. Release 0.1 recorded none.
  std::optional<Summary> summary;
  /// Where `summary` is a default other than the median, the series' median. Release 0.1 had no
  /// other default, so this is the value that its figures are compared with.
  std::optional<double> median;
  /// For a loss that ends around 0, where a ratio means nothing: the difference that may be chance.
  /// For a wall time that ends at `max_steps`, it is the error of the measurement.
  double slack = 0;
  /// Where runbench found the metric by itself: "log:PARSER", "tracker:PARSER" or "probe". It is
  /// empty if the user or a plugin chose the parser. Different sources are never compared.
  std::string source;
};

using Figures = std::map<std::string, Figure, std::less<>>;

/// Returns the value of the named figure, if it has one.
inline std::optional<double> value_of(const Figures& figures, std::string_view name) {
  const auto found = figures.find(name);
  return found == figures.end() ? std::nullopt : found->second.value;
}

/// A metric's whole series, with one value for each step.
struct Curve {
  std::vector<double> values;
  std::vector<std::int64_t> steps;  ///< Empty if the values have none, and pair by position.
  std::vector<int> digits;  ///< The significant digits of each value; empty or 0 if unknown.
  int warmup = 0;           ///< How many leading values the summary left out.
};

struct RunResult {
  Status status = Status::pending;
  std::int64_t steps = 0;  ///< Distinct training steps in the log.
  Figures metrics;
  std::map<std::string, Curve> curves;       ///< The series of the metrics that keep theirs.
  std::map<std::string, std::string> facts;  ///< What the log says about how the job ran.
  bool packed = false;                       ///< It may have shared the machine with other runs.
  std::optional<Failure> failure;
  std::string reason;  ///< Why it was skipped.
  std::vector<std::string> warnings;
  std::string directory;  ///< Relative to the result directory; empty for a saved log.
  /// The job exited with 0, but no closing line in its log shows that it reached its end.
  bool end_unconfirmed = false;
};

struct CaseResult {
  std::string id;
  Value params;
  Value settings;                   ///< See `Plan::settings`.
  Status status = Status::pending;  ///< `ok` when all its runs are.
  Figures metrics;                  ///< Means over the runs. A failed run never counts.
  std::map<std::string, double> ratios;
  /// In a baseline, these replace the common gates for this case, unless they are empty.
  std::vector<Gate> gates;
  std::vector<RunResult> runs;
};

struct Results {
  std::string plugin;
  std::string origin;     ///< The format that they were read from; empty for runbench's own.
  std::string directory;  ///< The result directory; empty for saved logs.
  /// The metrics that have a column, in order. The first that has a better direction ranks the
  /// cases.
  std::vector<std::string> columns;
  std::vector<Ratio> ratios;
  std::vector<Gate> gates;
  std::vector<std::string> best_by;
  bool covers_all_cases = false;  ///< A case that this baseline lacks does not pass.
  std::optional<Failure> setup_failure;
  Value provenance;
  std::vector<CaseResult> cases;
  std::optional<Comparison> comparison;  ///< The comparison with the suite's baseline, if any.

  /// Returns whether there are cases, and all of them ran and passed.
  bool ok() const {
    for (const CaseResult& result : cases) {
      if (result.status != Status::ok) return false;
    }
    return !cases.empty();
  }
};

}  // namespace runbench
