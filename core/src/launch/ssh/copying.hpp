#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "launch/scripts/ssh_commands.hpp"
#include "runbench/observer.hpp"
#include "store/run_directory.hpp"
#include "system/bindings.hpp"

namespace runbench::ssh {

/// Runs the transfers of different hosts at once, and those of one host in order. Each host has a
/// log in the directory. The first failure ends the other transfers, and is returned.
std::optional<Failure> copy_all(const std::vector<Transfer>& transfers,
                                const system::Bindings& bindings,
                                const store::RunDirectory& directory, Observer& observer,
                                const std::stop_token& stop);

}  // namespace runbench::ssh
