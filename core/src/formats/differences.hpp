#pragma once

#include <string>
#include <vector>

#include "runbench/plugin/value.hpp"

namespace runbench::formats {

struct Difference {
  std::string path;  ///< Keys and indices, joined with dots.
  Value before;      ///< A scalar, or null where that side has nothing.
  Value after;
};

/// Every scalar in which two trees differ.
std::vector<Difference> differences(const Value& before, const Value& after);

}  // namespace runbench::formats
