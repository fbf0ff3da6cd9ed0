#pragma once

#include "launch/session.hpp"
#include "system/bindings.hpp"

namespace runbench::launch {

/// What a plan's results depend on besides the suite: the machine, the workload's commit, its
/// Python packages and the environment. Whatever cannot be found out is null, and it holds no
/// secret.
Value collect_provenance(const Plan& plan, const system::Bindings& bindings,
                         const devices::Vendor& vendor);

/// Stores that of this machine, and warns of what has changed since an earlier session.
void record_provenance(const Session& session);

/// Under Slurm, each run has its node's. The first to end gives the sweep its own, and for a later
/// one that differs in more than its node's name and variables, this returns a warning.
std::optional<std::string> take_node_provenance(const store::ResultDirectory& directory,
                                                const store::RunDirectory& run);

}  // namespace runbench::launch
