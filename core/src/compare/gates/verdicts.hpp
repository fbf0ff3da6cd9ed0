// Applies gates to pairs of cases.
#pragma once

#include <string>
#include <vector>

#include "compare/pairing.hpp"
#include "compare/statistics/inference.hpp"
#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

/// Returns the absolute difference that passes whatever the margin.
double slack_for(const Figure& base, const Figure& candidate, const Gate& gate);

/// Judges two figures by the gate's margin alone, without regard to noise.
MetricChange judge_figure(const Figure& base, const Figure& candidate, const Gate& gate);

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

/// Replaces the figures of `own` and its runs by their medians wherever `other` has only a median,
/// as release 0.1 stored by default. Returns the names of those metrics.
std::vector<std::string> use_medians_like(const CaseResult& other, CaseResult& own);

}  // namespace runbench::comparison
