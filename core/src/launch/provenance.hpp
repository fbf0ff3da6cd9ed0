#pragma once

#include "launch/sitting.hpp"

namespace runbench::launch {

/// Stores what the results depend on besides the suite: the machine, the workload's commit, its
/// Python packages and the environment. Whatever cannot be found out is null, and it holds no
/// secret. Warns of what has changed since an earlier sitting.
void record_provenance(const Sitting& sitting);

}  // namespace runbench::launch
