#pragma once

#include <optional>
#include <string>

#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

/// Returns a message if a new run seems to have stopped early although it exited with 0.
///
/// This applies to a run whose log has no closing line, and over 10% fewer steps than the base's
/// shortest run. A number in the settings that changed in proportion, such as the number of epochs
/// or the batch size, explains the difference, and nothing is returned then.
std::optional<std::string> find_early_end(const CaseResult& base, const CaseResult& candidate);

/// Returns whether the new side took less time than its speed explains, while the base has no step
/// count that could tell an early stop from a faster start-up.
bool may_hide_early_end(const CaseResult& base, const CaseResult& candidate);

}  // namespace runbench::comparison
