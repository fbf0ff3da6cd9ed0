// Warnings of what a verdict does not cover.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "compare/pairing.hpp"
#include "runbench/plugin/comparison.hpp"

namespace runbench::comparison {

/// Of incomplete sides, unchecked metrics, and the new runs' own warnings. The comparison has a
/// case for each pair.
void warn_of_gaps(const std::vector<Pair>& pairs, const Results& base, Comparison& comparison);

/// Warns where a side that release 0.1 stored limits what can be judged: it has only the medians of
/// the metrics in `by_median`, or no sustained speed.
void advise_a_new_baseline(const std::vector<Pair>& pairs, const std::set<std::string>& by_median,
                           Comparison& comparison);

/// Of metrics that a user declared with no better direction, and that so have no gate.
void warn_of_ungated_columns(const Results& candidate, Comparison& comparison);

}  // namespace runbench::comparison
