#pragma once

#include <optional>

#include "launch/slurm/client.hpp"
#include "runbench/plugin/results.hpp"
#include "store/run_directory.hpp"

namespace runbench::slurm {

/// Returns why Slurm ended the run, if it did. The cause comes from the job's last state, or from
/// Slurm's log if squeue has forgotten the job. It also applies to a run that seems to have passed,
/// because many trainers exit with 0 after SIGTERM.
std::optional<Failure> cause_of_ending(const Job& job, const store::RunDirectory& directory,
                                       const RunResult& result);

}  // namespace runbench::slurm
