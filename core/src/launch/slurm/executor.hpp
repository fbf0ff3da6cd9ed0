#pragma once

#include <memory>

#include "launch/executor.hpp"

namespace runbench::launch {

/// Returns an executor that submits each run to Slurm as a job. Inside an allocation, it starts the
/// runs as steps instead. A node only runs the commands, and the executor computes the result from
/// the files in the run's directory.
///
/// A job is cancelled when the session is stopped. If only its attempt is stopped, the job keeps
/// running, and a later session can reattach to it.
std::unique_ptr<Executor> make_slurm_executor(const Context& context);

}  // namespace runbench::launch
