#pragma once

#include "launch/sitting.hpp"

namespace runbench::launch {

/// Does the set-up, and the runs that the result directory still lacks. Unless the policy packs
/// them they go one at a time, since neighbours disturb timings. Repeats go round the cases, so
/// that a slow hour does not fall on one of them. When it returns or throws, no job is left.
void schedule(const Sitting& sitting);

}  // namespace runbench::launch
