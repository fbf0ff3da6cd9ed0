// What tabular reports need to know of a set of results.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runbench/plugin/results.hpp"

namespace runbench::reports {

/// Every parameter, in order of first appearance.
std::vector<std::string> parameter_names(const Results& results);

/// The ratios that at least one case has.
std::vector<Ratio> ratios_in_use(const Results& results);

/// The first figure of that name in any case, for its unit and direction.
Figure example_of(const Results& results, const std::string& metric);

/// The first run that failed, or else the first that did not pass; null if all passed.
const RunResult* worst_run(const CaseResult& result);

/// Finds cases by their ids. The results must outlive it, and may be null.
class CaseIndex {
 public:
  explicit CaseIndex(const Results* results);

  /// The first case of that id, or null.
  const CaseResult* find(std::string_view id) const;

 private:
  std::unordered_map<std::string_view, const CaseResult*> cases_;
};

/// Whether they are from a result directory, as opposed to logs or a plugin's format.
bool has_own_directory(const Results& results);

/// "3 cases; 2 ok, 1 failed".
std::string status_counts(const Results& results);

/// The step of a point, or where the curve has none, its position from 1.
std::int64_t step_at(const Curve& curve, std::size_t index);

/// A scalar's text; nothing for null.
std::string text_of(const Value& parameter);
/// The finite number that a scalar spells.
std::optional<double> number_of(const Value& parameter);

}  // namespace runbench::reports
