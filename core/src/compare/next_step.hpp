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

/// Returns whether there are regressions, and only one run a side and the margin show each of them.
bool rests_on_single_runs(const Comparison& comparison);

/// No advice for `--repeat` asks for more runs a side than this.
constexpr int kMostPracticalRuns = 20;

/// Returns the number of runs a side that would decide 75% of the unsure metrics that `most` runs
/// can decide, or `least` if that is more. The default suits `ab`, which repeats only what is
/// unsure.
int runs_to_advise(const Comparison& comparison, int least, int most = 2 * kMostPracticalRuns);

/// The comparison must hold its two sides. A side without a directory is called `base_name` or
/// `NEW`. If the base is a history, `base_name` is its file.
NextStep step_after(const Comparison& comparison, const std::string& base_name);

}  // namespace runbench::comparison
