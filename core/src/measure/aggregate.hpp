#pragma once

#include "runbench/plugin/results.hpp"

namespace runbench::measure {

/// Whether the run passed, or is an excerpt in which no error was seen.
bool is_usable(const RunResult& run);

/// Works out each case's status, metrics and ratios from the runs.
void aggregate(Results& results);

}  // namespace runbench::measure
