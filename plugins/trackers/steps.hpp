// Turns the steps that a script logged into steps that only rise.
#pragma once

#include <vector>

#include "recording.hpp"

namespace runbench::trackers {

/// Returns the times at which the job was started again from its first step. It is for a format
/// that does not record launches, and takes the training loss in the order in which it was written.
std::vector<double> restart_times(const Points& losses);

/// Leaves each tag with rising steps and one point for each step. A count that begins again within
/// one launch is that of another epoch, and is continued. Otherwise a step's last value counts.
void make_steps_rise(Scalars& scalars);

}  // namespace runbench::trackers
