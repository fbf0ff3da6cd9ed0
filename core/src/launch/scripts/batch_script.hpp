// What Slurm is asked to run. Either way it is runbench-node, in the run's directory, which finds
// the rest in its ticket.
#pragma once

#include <string>
#include <vector>

#include "runbench/suite.hpp"

namespace runbench::slurm {

/// Slurm's own messages, and runbench-node's, go to this log of the run's directory.
inline Command job_files() { return {.name = "slurm"}; }
inline std::string log_name() { return job_files().name + ".log"; }

std::string node_program();

/// They are in the script, and are given on the command line too, since SBATCH_ variables would
/// outrank the script.
std::vector<std::string> sbatch_options(const SlurmRequest& request);
std::string batch_script(const SlurmRequest& request);

/// The same inside an allocation.
std::vector<std::string> step_command(const SlurmRequest& request);

}  // namespace runbench::slurm
