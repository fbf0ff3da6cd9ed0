// Warnings of what a verdict does not cover.
#pragma once

#include <vector>

#include "judge/pairing.hpp"
#include "runbench/plugin/comparison.hpp"

namespace runbench::judge {

/// Of incomplete sides, unchecked metrics, and the new runs' own warnings. The comparison has a
/// case for each pair.
void warn_of_gaps(const std::vector<Pair>& pairs, const Results& base, Comparison& comparison);

/// Of metrics that a user declared with no better direction, and that so have no gate.
void warn_of_ungated_columns(const Results& candidate, Comparison& comparison);

}  // namespace runbench::judge
