#pragma once

#include "runbench/tune.hpp"

namespace runbench::search {

/// The command for whatever most needs it: a failure, an open search, a range that was too narrow,
/// or else the fastest case.
NextStep step_after_tuning(const Tuning& tuning, const TuneOptions& options);

}  // namespace runbench::search
