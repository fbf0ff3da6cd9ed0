#pragma once

#include "runbench/plugin/results.hpp"

namespace runbench::fms {

/// Applies `--threshold_ratio`. If a side was read from upstream's files, or `--indices` or
/// `--plot_columns` was given, also restates both sides in the columns of benchmarks.csv.
void align_sides(Results& base, Results& candidate, const Value& options);

}  // namespace runbench::fms
