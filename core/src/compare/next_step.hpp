// The command that a verdict calls for.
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

/// A path as it is best typed: relative, if it lies under the working directory.
std::string display_path(const std::string& path);

/// The runs a side that would settle most of what is unsure, and at least `least`.
int runs_to_advise(const Comparison& comparison, int least);

/// For a comparison that holds its two sides. One with no directory goes by `base_name` or `NEW`.
NextStep step_after(const Comparison& comparison, const std::string& base_name);

}  // namespace runbench::comparison
