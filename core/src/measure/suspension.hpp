#pragma once

#include <vector>

#include "runbench/plugin/results.hpp"
#include "system/job_exit.hpp"

namespace runbench::measure {

/// Takes the time for which the job was suspended out of `wall_time`. The job's own clock ran on,
/// so unless the suspension was negligible, it also removes the speeds that average over it.
void account_for_suspension(const std::vector<system::JobExit>& exits, RunResult& run);

}  // namespace runbench::measure
