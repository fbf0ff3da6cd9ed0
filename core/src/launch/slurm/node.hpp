#pragma once

#include <filesystem>
#include <stop_token>

#include "runbench/api.hpp"
#include "runbench/observer.hpp"

namespace runbench::launch {

/// Runs this node's part of a Slurm job, which is the commands of the run in `directory`, with
/// their limits, telemetry and provenance. Returns whether they succeeded. It is exported only for
/// runbench-node, and is not part of the library's interface.
RUNBENCH_API bool run_on_node(const std::filesystem::path& directory, Observer& observer,
                              const std::stop_token& stop);

}  // namespace runbench::launch
