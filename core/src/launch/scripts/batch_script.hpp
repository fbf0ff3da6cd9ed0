// Builds what Slurm is asked to run. Both a job and a step start runbench-node in the run's
// directory, where it reads everything else from job.json and plan.json.
#pragma once

#include <string>
#include <vector>

#include "runbench/suite.hpp"

namespace runbench::slurm {

/// Slurm's own messages, and runbench-node's, go to this log of the run's directory.
inline Command job_files() { return {.name = "slurm"}; }
inline std::string log_name() { return job_files().name + ".log"; }

std::string node_program();

/// The options are in the script and also on the command line, because SBATCH_ variables would
/// override the script.
std::vector<std::string> sbatch_options(const SlurmRequest& request);
std::string batch_script(const SlurmRequest& request);

/// Returns the command that takes the place of the script inside an allocation.
std::vector<std::string> step_command(const SlurmRequest& request);

}  // namespace runbench::slurm
