#pragma once

#include <string>
#include <vector>

#include "compare/pairing.hpp"
#include "compare/statistics/test_context.hpp"
#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

/// With single figures and no known noise, the margin alone decides.
MetricChange judge_figure(const Figure& base, const Figure& candidate, const Gate& gate);

/// Judges each pair by the gates in the same place, and by those that `with_speed_gates` adds.
std::vector<CaseComparison> judge_cases(const std::vector<Pair>& pairs,
                                        std::vector<std::vector<Gate>> gates,
                                        const TestSettings& terms);

/// Whether this case keeps the comparison from being a pass or a plain regression.
bool leaves_a_gap(const Pair& pair, const CaseComparison& judged);

/// Returns whether the two figures are known to come from different summaries.
bool have_different_summaries(const Figure& a, const Figure& b);

/// Where `other` has the median of a metric, as release 0.1 stored by default, and `own` has
/// another default, gives `own` and its runs their medians. Returns the names of those metrics.
std::vector<std::string> use_medians_like(const CaseResult& other, CaseResult& own);

}  // namespace runbench::comparison
