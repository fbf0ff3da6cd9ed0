#pragma once

#include <optional>

#include "launch/slurm/client.hpp"
#include "runbench/plugin/results.hpp"
#include "store/run_directory.hpp"

namespace runbench::slurm {

/// What Slurm did to a run, if anything. That comes from the job's last state, or where squeue has
/// forgotten it, from the line that Slurm left in its log. It holds for a run that seems to have
/// passed too, since many trainers answer SIGTERM by exiting with 0.
std::optional<Failure> cause_of_ending(const Entry& job, const store::RunDirectory& directory,
                                       const RunResult& result);

}  // namespace runbench::slurm
