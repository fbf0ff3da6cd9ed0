#pragma once

#include <filesystem>
#include <functional>

#include "store/directory_lock.hpp"
#include "suite/planner.hpp"

namespace runbench::launch {

/// Takes the result directory that the suite's `out` and `reuse` ask for. Throws for a flag that
/// the launch would ignore, and if Slurm still has jobs for the directory. Results of another kind
/// are moved aside only if `holds_other_results` says so.
store::DirectoryLock claim_out(
    const suite::Planned& planned,
    const std::function<bool(const std::filesystem::path&)>& holds_other_results,
    Observer& observer);

}  // namespace runbench::launch
