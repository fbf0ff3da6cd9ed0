// Combines the results of gates into the verdicts of cases and of a whole comparison.
#pragma once

#include <vector>

#include "compare/gates/gate.hpp"
#include "compare/pairing.hpp"
#include "compare/statistics/inference.hpp"
#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

/// Judges `pairs[i]` by `gates[i]`, and by the gates that `with_speed_gates` adds.
std::vector<CaseComparison> judge_cases(const std::vector<Pair>& pairs,
                                        std::vector<std::vector<Gate>> gates,
                                        const TestSettings& settings);

/// Does the same for sides that ran at different times, and gives the comparison its cases and its
/// shifts. It marks the results that more runs should confirm as suspects.
void judge_sweeps(const std::vector<Pair>& pairs, std::vector<std::vector<Gate>> gates,
                  const TestSettings& settings, Comparison& comparison);

/// Derives the cases' verdicts and the outcome again, after the verdicts of some metrics have
/// changed. A verdict that rests on a case's status stays, and so does an outcome of `incomplete`.
void update_verdicts(Comparison& comparison);

/// Returns whether this case makes the whole comparison `incomplete`.
bool is_incomplete(const Pair& pair, const CaseComparison& judged);

}  // namespace runbench::comparison
