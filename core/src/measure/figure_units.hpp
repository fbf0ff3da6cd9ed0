// A log may print one metric in `ms` in one run and in `s` in the next.
#pragma once

#include <string>

#include "runbench/plugin/results.hpp"

namespace runbench::measure {

/// Converts the figure to the unit if both are units of time or both of memory.
void convert_figure(Figure& figure, const std::string& unit);

/// Converts the figures of `base`, with those of its runs and their curves, to the units that
/// `candidate` has for them. Release 0.1 stored no unit that only the log gave, so such a figure
/// is taken to be in the candidate's unit.
void match_units(CaseResult& base, const CaseResult& candidate);

}  // namespace runbench::measure
