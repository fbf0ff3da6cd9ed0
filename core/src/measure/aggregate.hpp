// Combines the runs of a case.
#pragma once

#include "runbench/plugin/results.hpp"

namespace runbench::measure {

/// Returns whether the run passed, or is an excerpt in which no error was seen.
bool is_usable(const RunResult& run);

/// A case is skipped only because another failed, so comparisons treat the two alike.
bool counts_as_failed(const CaseResult& result);

/// Converts the figures of `base`, with those of its runs and their curves, to the units that
/// `candidate` has for them. Release 0.1 stored no unit that only the log gave, so such a figure
/// is taken to be in the candidate's unit.
void match_units(CaseResult& base, const CaseResult& candidate);

/// Computes each case's status, metrics and ratios from the runs.
void aggregate(Results& results);

}  // namespace runbench::measure
