// Figures are compared only if the same summary made them.
#pragma once

#include <string>
#include <vector>

#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

/// Returns whether the two figures are known to come from different summaries.
bool have_different_summaries(const Figure& a, const Figure& b);

/// Where `other` has the median of a metric, as release 0.1 stored by default, and `own` has
/// another default, gives `own` and its runs their medians. Returns the names of those metrics.
std::vector<std::string> use_medians_like(const CaseResult& other, CaseResult& own);

}  // namespace runbench::comparison
