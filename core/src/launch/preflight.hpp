#pragma once

#include "suite/sweep.hpp"
#include "system/environment.hpp"

namespace runbench::launch {

/// Throws for what would make runs fail at once: a variable that is not set, or a directory or
/// program that is not there. Files are checked only where no earlier command could make them.
void preflight(const suite::Sweep& sweep, const system::Environment& environment);

}  // namespace runbench::launch
