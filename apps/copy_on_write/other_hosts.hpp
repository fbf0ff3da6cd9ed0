// Gives the library to the commands that ssh and Slurm start on other hosts. Such a command starts
// from a process that has the library, so that it is confined or refused as a local one is.
#pragma once

#include "words.hpp"

namespace runbench::copy_on_write {

int start_ssh(Strings argv, Strings environment, Start start);

/// Returns whether `start_slurm` can give the library to the tasks. `name` is `srun` or `sbatch`.
bool can_reach_tasks(const char* name, Strings argv, Strings environment);

/// The environment must have the library already.
int start_slurm(const char* name, Strings argv, Strings environment, Start start);

}  // namespace runbench::copy_on_write
