#pragma once

#include <map>
#include <string>
#include <utility>

#include "runbench/plugin/value.hpp"

namespace runbench::suite {

/// Takes the credentials out of the parameters of a sweep's cases, and so out of their ids. Values
/// that differ only in a credential are numbered, so that their cases stay apart.
class PublicLabels {
 public:
  /// `settings` are the case's, and show whether a parameter is passed on as a credential.
  Value of(const Value& params, const Value& settings);

 private:
  /// By the parameter's name and its redacted value: the number of each original value.
  std::map<std::pair<std::string, std::string>, std::map<std::string, std::size_t>> numbers_;
};

}  // namespace runbench::suite
