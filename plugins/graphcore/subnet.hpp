#pragma once

#include <string>

#include "runbench/plugin/value.hpp"

namespace runbench::graphcore {

/// Returns the network for MPI: `chosen`, or else the /16 that holds all the hosts' addresses.
/// Throws if a name cannot be resolved, or if there is no such network.
std::string subnet_of(const Value& hosts, const Value& chosen);

}  // namespace runbench::graphcore
