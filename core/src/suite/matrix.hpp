// Expands the axes of a suite's matrix into cases, and names the cases.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "runbench/plugin/launcher.hpp"
#include "runbench/plugin/results.hpp"
#include "runbench/plugin/value.hpp"

namespace runbench::suite {

constexpr std::size_t kMaxCases = 100'000;

struct Axis {
  struct Entry {
    Value label;  ///< The case's parameters show this.
    Value value;  ///< The job gets this.
  };

  std::string name;
  Location where;
  bool is_option = false;
  std::vector<Entry> entries;
  std::map<std::string, std::size_t> indices;  ///< The index in `entries` of each label.
};

/// Returns the plugin's axis options that have values, and then the axes of `matrix`.
std::vector<Axis> axes_of(const Description& plugin, const Value& matrix, const Value& options);

/// Returns every combination. The last axis varies fastest, and the axes in a group of `zip`
/// advance together.
std::vector<Case> combinations(const std::vector<Axis>& axes, const Value::List& zip,
                               const Value& options);

/// Returns what the placeholders of a case stand for. Those are its scalar options, and its
/// parameters with their values in place of their labels.
Value values_of(const Case& point, const std::vector<Axis>& axes);

/// Returns `name=value` pairs in name order. Different parameters never give the same id.
std::string case_id(const Value& params);
void fill_missing_ids(Results& results);

/// Takes the credentials out of the parameters of a sweep's cases, and so out of their ids.
///
/// Values that differ only in a credential are numbered, so that their cases stay apart. The
/// numbers follow the sorted values, so a case keeps its id when the matrix is reordered.
class PublicLabels {
 public:
  /// Adds a case. Its `settings` show whether a parameter is passed on as a credential.
  void add(const Value& params, const Value& settings);

  /// Returns the parameters without credentials. Call it after all cases have been added.
  Value of(Value params) const;

 private:
  using Parameter = std::pair<std::string, std::string>;  ///< A name, and a value as JSON.

  std::map<Parameter, Value> redacted_;                   ///< By the original value.
  std::map<Parameter, std::set<std::string>> originals_;  ///< By the redacted value.
};

}  // namespace runbench::suite
