#pragma once

#include <vector>

#include "runbench/plugin/launcher.hpp"
#include "runbench/plugin/results.hpp"
#include "suite/config.hpp"

namespace runbench::suite {

/// The cases that the suite's `exclude` and `only` leave. Naming a parameter or a value that no
/// case has is an error, and so is leaving no case.
std::vector<Case> select(std::vector<Case> cases, const Config& config);

/// Applies `only` to both sides of a comparison. A side that lacks one of its parameters altogether
/// is not narrowed by that one.
void keep_only(std::vector<CaseResult>& base, std::vector<CaseResult>& candidate,
               const Value& only);

/// Returns the document without any option, `only` or `exclude` rule that names the parameter.
Value without_parameter(Value document, const std::string& name);

}  // namespace runbench::suite
