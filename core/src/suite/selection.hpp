#pragma once

#include <vector>

#include "runbench/plugin/launcher.hpp"

namespace runbench::suite {

/// The cases that the suite's `exclude` and `only` leave. Naming a parameter or a value that no
/// case has is an error, and so is leaving no case.
std::vector<Case> select(std::vector<Case> cases, const Value& document);

}  // namespace runbench::suite
