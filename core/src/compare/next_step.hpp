// Suggests the command to run after a verdict.
#pragma once

#include <string>
#include <vector>

#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

/// Returns a step that runs any program.
NextStep next_command(std::string purpose, std::vector<std::string> argv);
/// Returns a step that runs `runbench` with these arguments.
NextStep next_step(std::string purpose, std::vector<std::string> arguments);

/// Returns the path relative to the working directory if it is inside that, or else unchanged.
std::string display_path(const std::string& path);

/// Returns the number of runs a side that would decide 75% of the unsure metrics, or `least` if
/// that is more.
int runs_to_advise(const Comparison& comparison, int least);

/// The comparison must hold its two sides. A side without a directory is called `base_name` or
/// `NEW`.
NextStep step_after(const Comparison& comparison, const std::string& base_name);

}  // namespace runbench::comparison
