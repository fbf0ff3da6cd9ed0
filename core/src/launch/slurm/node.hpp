// The functions of runbench-node, which Slurm starts on each node. They are exported only for that
// program, and are not part of the library's interface.
#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

#include "runbench/api.hpp"
#include "runbench/observer.hpp"

namespace runbench::slurm {

/// Runs this node's part of a Slurm job, which is the commands of the run in `directory`, with
/// their limits, telemetry and provenance. Returns whether they succeeded.
RUNBENCH_API bool run_on_node(const std::filesystem::path& directory, Observer& observer,
                              const std::stop_token& stop);

/// Replaces this process with the srun command. It hides the allocation's per-task variables from
/// srun, and asks for the nodes' GPUs if the command does not. Throws if it cannot.
[[noreturn]] RUNBENCH_API void exec_step(std::vector<std::string> srun);

/// Sets the hidden variables again inside the step, since training scripts read them too. It must
/// be called before any thread starts.
RUNBENCH_API void restore_hidden_variables();

}  // namespace runbench::slurm
