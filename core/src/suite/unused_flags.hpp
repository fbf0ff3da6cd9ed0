// A flag that would have no effect is refused. The same key in a suite file is accepted, since
// other commands read that file too.
#pragma once

#include "suite/planner.hpp"

namespace runbench::suite {

/// Throws for a flag that no case of the plan would use.
void refuse_unused_launch_flags(const Planned& planned);

/// Throws for a flag that only a comparison uses. Call it for a run that has no baseline.
void refuse_judging_flags(const Planned& planned, const Description& plugin);

}  // namespace runbench::suite
