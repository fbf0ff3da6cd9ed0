// From a suite's axes to its points.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runbench/plugin/launcher.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::suite {

constexpr std::size_t kMaxCases = 100'000;

struct Axis {
  struct Entry {
    Value label;  ///< What the case's parameters show.
    Value value;  ///< What the job gets.
  };

  std::string name;
  Location where;
  bool is_option = false;
  std::vector<Entry> entries;
  std::map<std::string, std::size_t> places;  ///< Each label's index in `entries`.
};

/// The plugin's axis options that have values, then the suite's `matrix`; the last varies fastest.
std::vector<Axis> axes_of(const Description& plugin, const Value& matrix, const Value& options);

/// Every combination. Axes that `zip` groups advance together.
std::vector<Case> combinations(const std::vector<Axis>& axes, const Value::List& zip,
                               const Value& options);

/// What each placeholder of a case stands for: its scalar options, and its parameters with values
/// in place of labels.
Value values_of(const Case& point, const std::vector<Axis>& axes);

/// `name=value` pairs in name order. Different parameters never give the same id.
std::string case_id(const Value& params);
void fill_missing_ids(Results& results);

}  // namespace runbench::suite
