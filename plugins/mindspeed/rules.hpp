// Which series are checked against a baseline, and how closely.
#pragma once

#include <string_view>
#include <vector>

#include "runbench/plugin/results.hpp"

namespace runbench::mindspeed {

/// Every check of the `st` rules, with its default margin.
std::vector<Gate> st_gates();

/// The checks that `rules` make of the series that `base` has. `own` are its `st` gates. Unless
/// `base` is one of MindSpeed's baseline files, those rules also insist on a timing.
std::vector<Gate> gates_under(std::string_view rules, std::vector<Gate> own, const CaseResult& base,
                              bool is_baseline_file);

/// Determinism costs speed, so timings compare only within one mode.
void suspend_timings_across_modes(CaseResult& base, const CaseResult& candidate);

}  // namespace runbench::mindspeed
