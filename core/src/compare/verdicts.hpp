#pragma once

#include <vector>

#include "compare/evidence.hpp"
#include "compare/pairing.hpp"
#include "runbench/plugin/comparison.hpp"

namespace runbench::comparison {

/// With single figures and no known noise, the margin alone decides.
MetricChange judge_figure(const Figure& base, const Figure& candidate, const Gate& gate);

/// Judges each pair by the gates in the same place, and by those that `with_speed_gates` adds.
std::vector<CaseComparison> judge_cases(const std::vector<Pair>& pairs,
                                        std::vector<std::vector<Gate>> gates,
                                        const TestSettings& terms);

/// Whether this case keeps the comparison from being a pass or a plain regression.
bool leaves_a_gap(const Pair& pair, const CaseComparison& judged);

}  // namespace runbench::comparison
