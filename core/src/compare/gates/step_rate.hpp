// A rate of work does not show how long a step takes, so one log cannot tell a pause after each
// record from a larger step. A comparison can, by the steps a second that the timestamps show.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compare/pairing.hpp"
#include "runbench/plugin/comparison.hpp"

namespace runbench::comparison {

/// Lets the gate on the sustained speed judge the step rate too, unless the settings or the numbers
/// of steps show that the sides' steps differ in size. The pair must have both sides.
void add_gate_on_step_rate(const Pair& pair, std::vector<Gate>& gates);

/// Returns a warning that gives the possible causes, if the step rate is the only worse speed.
std::optional<std::string> explain_step_rate(const CaseComparison& judged);

/// Returns a warning if only a sustained speed is worse, and timestamps are the reason.
std::optional<std::string> explain_pause(const CaseResult& candidate, const CaseComparison& judged);

}  // namespace runbench::comparison
