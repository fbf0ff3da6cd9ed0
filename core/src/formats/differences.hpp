#pragma once

#include <vector>

#include "runbench/plugin/comparison.hpp"

namespace runbench::formats {

/// Returns every scalar in which two trees differ, named by its keys and indices joined with dots.
std::vector<Difference> differences(const Value& before, const Value& after);

}  // namespace runbench::formats
