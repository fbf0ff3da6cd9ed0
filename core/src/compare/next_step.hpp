// The command that a verdict calls for.
#pragma once

#include <string>
#include <vector>

#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

/// A command line that starts `runbench`, quoted for a shell.
NextStep next_step(std::string purpose, const std::vector<std::string>& arguments);

/// A path as it is best typed: relative, if it lies under the working directory.
std::string display_path(const std::string& path);

/// The runs a side that would settle most of what is unsure, and at least `least`.
int runs_to_advise(const Comparison& comparison, int least);

/// For a comparison that holds its two sides. One with no directory goes by `base_name` or `NEW`.
NextStep step_after(const Comparison& comparison, const std::string& base_name);

}  // namespace runbench::comparison
