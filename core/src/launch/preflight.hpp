#pragma once

#include <set>
#include <string>

#include "devices/pool.hpp"
#include "runbench/registry.hpp"
#include "suite/config.hpp"
#include "suite/sweep.hpp"
#include "system/environment.hpp"

namespace runbench::launch {

/// What would make runs fail at once: a variable that is not set, or a file that is not there.
struct Obstacle {
  Error error;
  bool is_certain = true;  ///< No earlier command could make the file.
};
std::vector<Obstacle> obstacles(const suite::Sweep& sweep, const system::Environment& environment);

/// Nothing if the file system of that directory has a GiB free.
std::optional<Error> shortage_of_space(const std::filesystem::path& results);

/// Whether the directory holds results in a format of the sweep's plugin.
bool plugin_reads(const std::filesystem::path& directory, const suite::Sweep& sweep,
                  Registry& registry);

/// Throws the first obstacle that is certain.
void preflight(const suite::Sweep& sweep, const system::Environment& environment);

/// Throws if the sweep is for Slurm, and Slurm would not run one of its cases. Returns a
/// message for each reason why jobs would wait for more than their turn.
std::set<std::string> check_slurm(const suite::Sweep& sweep,
                                  const system::Environment& environment);

/// Warns of devices that are taken or unreadable. Under packing, it throws if there is no pool to
/// share out, and warns if packing would change nothing.
void check_pool(const suite::Sweep& sweep, const suite::Policy& policy, const devices::Pool& pool,
                Observer& observer);

}  // namespace runbench::launch
