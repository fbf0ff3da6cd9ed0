#pragma once

#include "devices/vendor.hpp"
#include "runbench/observer.hpp"
#include "store/result_directory.hpp"
#include "system/bindings.hpp"

namespace runbench::launch {

/// Returns what a plan's results depend on besides the suite: the machine, the workload's commit,
/// its Python packages and the environment. Unknown parts are null, and secrets are hidden.
Value collect_provenance(const Plan& plan, const system::Bindings& bindings,
                         const devices::Vendor& vendor);

/// Returns the provenance of the sweep's first case on this machine.
Value collect_provenance(const store::ResultDirectory& directory,
                         const system::Environment& environment, const devices::Vendor& vendor);

/// Stores the provenance of this machine, and warns of what has changed since an earlier session.
void record_provenance(const store::ResultDirectory& directory,
                       const system::Environment& environment, const devices::Vendor& vendor,
                       Observer& observer);

/// Returns what differs from the directory's earlier runs and would change a speed: the model of
/// processor or accelerator, the driver, and the variables that tune a library.
std::vector<std::string> changed_conditions(const store::ResultDirectory& directory,
                                            const system::Environment& environment,
                                            const devices::Vendor& vendor);

/// Under Slurm, each run records the provenance of its node, and the sweep takes that of the first
/// run to end. Returns a warning if this run's differs in more than the node's name and variables.
std::optional<std::string> take_node_provenance(const store::ResultDirectory& directory,
                                                const store::RunDirectory& run,
                                                const system::Environment& environment);

}  // namespace runbench::launch
