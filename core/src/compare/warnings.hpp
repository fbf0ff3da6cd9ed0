// Warnings about what a verdict does not cover.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "compare/pairing.hpp"
#include "runbench/plugin/comparison.hpp"

namespace runbench::comparison {

/// Warns about incomplete sides and unchecked metrics, and repeats the new runs' own warnings. The
/// comparison must have one case for each pair.
void warn_about_gaps(const std::vector<Pair>& pairs, const Results& base, Comparison& comparison);

/// Warns if results from release 0.1 limit the comparison, because they have only the medians of
/// the metrics in `by_median`, or no sustained speed.
void advise_a_new_baseline(const std::vector<Pair>& pairs, const std::set<std::string>& by_median,
                           Comparison& comparison);

/// Warns about the user's metrics that have no gate because they have no better direction.
void warn_about_ungated_columns(const Results& candidate, Comparison& comparison);

}  // namespace runbench::comparison
