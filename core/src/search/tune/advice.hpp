#pragma once

#include "runbench/tune.hpp"

namespace runbench::search {

/// Returns the next command. In order of priority, it reruns a failed set-up, continues an
/// unfinished search, reruns a failure, widens the range, or measures the fastest case.
NextStep step_after_tuning(const Tuning& tuning, const TuneOptions& options);

}  // namespace runbench::search
