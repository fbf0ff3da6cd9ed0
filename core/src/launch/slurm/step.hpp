// Gives a step the allocation's whole share of each node.
//
// One task starts all the ranks of a node, but an allocation is often described per rank, as in
// `--ntasks-per-node=8 --cpus-per-task=12 --gpus-per-task=1`. srun reads that description from its
// environment, and would give the one task the CPUs and GPUs of a single rank.
//
// These functions are exported only for runbench-node, and are not part of the library's interface.
#pragma once

#include <string>
#include <vector>

#include "runbench/api.hpp"

namespace runbench::slurm {

/// Replaces this process with the srun command. It hides the allocation's per-task variables from
/// srun, and asks for the nodes' GPUs if the command does not. Throws if it cannot.
[[noreturn]] RUNBENCH_API void exec_step(std::vector<std::string> srun);

/// Sets the hidden variables again inside the step, since training scripts read them too. It must
/// be called before any thread starts.
RUNBENCH_API void restore_hidden_variables();

}  // namespace runbench::slurm
