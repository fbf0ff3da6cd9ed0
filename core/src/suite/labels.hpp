#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "runbench/plugin/value.hpp"

namespace runbench::suite {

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
