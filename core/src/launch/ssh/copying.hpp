#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "launch/scripts/ssh_commands.hpp"
#include "runbench/observer.hpp"
#include "store/run_directory.hpp"
#include "system/bindings.hpp"

namespace runbench::ssh {

/// Makes the transfers, all hosts at once and each host's in order, with a log for each host in the
/// directory. The first that fails ends the others, and is returned.
std::optional<Failure> copy_all(const std::vector<Transfer>& transfers,
                                const system::Bindings& bindings,
                                const store::RunDirectory& directory, Observer& observer,
                                const std::stop_token& stop);

}  // namespace runbench::ssh
