#pragma once

#include <vector>

#include "runbench/plugin/launcher.hpp"
#include "runbench/plugin/results.hpp"
#include "suite/config.hpp"

namespace runbench::suite {

/// Returns the cases that remain after the suite's `exclude` and `only`. Throws if a rule names a
/// parameter or a value that no case has, or if no case remains.
std::vector<Case> select(std::vector<Case> cases, const Config& config);

/// Applies `only` to both sides of a comparison. A parameter does not narrow a side in which no
/// case has that parameter.
void keep_only(std::vector<CaseResult>& base, std::vector<CaseResult>& candidate,
               const Value& only);

/// Returns the document without any option, `only` or `exclude` rule that names the parameter.
Value without_parameter(Value document, const std::string& name);

}  // namespace runbench::suite
