#pragma once

#include <vector>

#include "judge/pairing.hpp"
#include "runbench/plugin/comparison.hpp"

namespace runbench::judge {

/// With single figures and no known noise, the margin alone decides.
MetricChange judge_figure(const Figure& base, const Figure& candidate, const Gate& gate);

/// Every gate is judged, whatever the others found.
CaseComparison judge_case(const Pair& pair, const std::vector<Gate>& gates);

/// Whether this case keeps the comparison from being a pass or a plain regression.
bool leaves_a_gap(const Pair& pair, const CaseComparison& judged);

}  // namespace runbench::judge
