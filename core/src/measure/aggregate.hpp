#pragma once

#include "runbench/plugin/results.hpp"

namespace runbench::measure {

/// Works out each case's status, metrics and ratios from the runs.
void aggregate(Results& results);

}  // namespace runbench::measure
