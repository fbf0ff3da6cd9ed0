#pragma once

#include <filesystem>
#include <stop_token>

#include "runbench/api.hpp"
#include "runbench/observer.hpp"

namespace runbench::launch {

/// This node's part of a Slurm job: the commands of the run in that directory, with their limits,
/// telemetry and provenance. Tells whether they succeeded. It is exported for runbench-node alone,
/// and is no part of the library's interface.
RUNBENCH_API bool run_on_node(const std::filesystem::path& directory, Observer& observer,
                              const std::stop_token& stop);

}  // namespace runbench::launch
