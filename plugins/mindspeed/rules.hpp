// Decides which series are checked against a baseline, and with what margins.
#pragma once

#include <string_view>
#include <vector>

#include "runbench/plugin/results.hpp"

namespace runbench::mindspeed {

/// Returns every gate of the `st` rules, with its default margin.
std::vector<Gate> st_gates();

/// Returns the gates that `rules` put on the series that `base` has. `own` are its `st` gates.
/// Unless `base` is one of MindSpeed's baseline files, the `st` rules also require a timing.
std::vector<Gate> gates_under(std::string_view rules, std::vector<Gate> own, const CaseResult& base,
                              bool is_baseline_file);

/// Suspends the timing gates if only one side ran in deterministic mode, which is slower.
void suspend_timings_across_modes(CaseResult& base, const CaseResult& candidate);

}  // namespace runbench::mindspeed
