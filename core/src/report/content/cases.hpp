// Questions about a set of cases that the reports share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runbench/plugin/results.hpp"

namespace runbench::reports {

using Names = std::vector<std::string>;

/// Adds a name to the end, unless it is already there.
inline void add_once(Names& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}
Names without(Names names, const Names& unwanted);

/// Returns "a=1, b=2" for those of the names that have a value.
std::string assignments(const Value& params, const Names& names);

/// Finds the parameters that tell cases apart, so that a report states the others only once.
struct Parameters {
  /// A case is anything that has `params` and an `id`.
  explicit Parameters(const auto& cases) {
    std::vector<const Value*> params;
    for (const auto& each : cases) params.push_back(&each.params);
    classify(params);
  }

  /// Returns a short name for a case. It is the id if no parameter varies.
  std::string label(const auto& one) const {
    const std::string text = assignments(one.params, in_labels);
    return text.empty() ? one.id : text;
  }

  Names all;  ///< The names are in order of first appearance.
  Names varying;
  Names identifying;  ///< The varying parameters, except those that follow from the others.
  Names in_labels;    ///< The varying parameters, or the identifying ones if labels would be long.
  std::vector<std::string> constants;  ///< `name=value` for each parameter that does not vary.

 private:
  void classify(const std::vector<const Value*>& cases);
};

/// Indexes the cases of results or of a comparison by id. The owner may be null.
template <class Owner>
auto cases_by_id(const Owner* owner) {
  std::unordered_map<std::string_view, decltype(owner->cases.data())> index;
  if (owner == nullptr) return index;
  for (const auto& each : owner->cases) index.emplace(each.id, &each);
  return index;
}

inline const Comparison* comparison_of(const Results& results) {
  return results.comparison ? &*results.comparison : nullptr;
}
/// Returns empty results if the comparison does not hold its sides.
inline const Results& new_side(const Comparison& comparison) {
  static const Results nothing;
  return comparison.candidate ? *comparison.candidate : nothing;
}

/// Returns the ratios that at least one case has.
std::vector<Ratio> ratios_in_use(const Results& results);

/// Returns the first figure of that name in any case, which gives the unit and the direction.
Figure example_of(const Results& results, const std::string& metric);

/// Returns the first run that failed, or else the first that did not pass, or else null.
const RunResult* worst_run(const CaseResult& result);

/// Returns the result directory, or nothing if the results came from logs or a plugin's format.
std::string own_directory(const Results& results);

/// Returns the step of a point. If the curve has no steps, they count from 1.
std::int64_t step_at(const Curve& curve, std::size_t index);

/// Returns a scalar's text, and nothing for any other value.
std::string text_of(const Value& value);
/// Returns a scalar's value if it is a finite number.
std::optional<double> number_of(const Value& value);

/// Returns a sentence that says where runbench found each metric, or nothing if it found none by
/// itself. `base` may be null; where its sources differ, the sentence gives both.
std::string sources_text(const Results& results, const Results* base);

}  // namespace runbench::reports
