// The checks that are made before any job starts. `doctor` reports on their parts one by one.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runbench/registry.hpp"
#include "suite/planner.hpp"

namespace runbench::launch {

/// Throws if the runs of a new sweep could not start, and warns of anything that may disturb them.
void preflight(const suite::Planned& planned, Observer& observer);

/// A variable, a file or a program that the runs need and that is not there.
struct MissingInput {
  Error error;
  bool is_certain = true;  ///< It is false if an earlier command may create the input.
};
std::vector<MissingInput> missing_inputs(const suite::Sweep& sweep,
                                         const system::Environment& environment);

/// Throws for the first input that is certain to be missing.
void check_inputs(const suite::Sweep& sweep, const system::Environment& environment);

/// Warns of devices that are in use or unreadable. With `pack`, it throws if there are no devices,
/// and warns if packing would change nothing.
void check_pool(const suite::Sweep& sweep, const suite::Policy& policy, const devices::Pool& pool,
                Observer& observer);

/// Throws if the sweep is for Slurm, and Slurm would not run one of its cases. Returns a message
/// for each reason, other than a busy queue, why its jobs would wait.
std::set<std::string> check_slurm(const suite::Planned& planned);

/// Returns nothing if the file system of that directory has at least 1 GiB free.
std::optional<Error> shortage_of_space(const std::filesystem::path& results);

/// Returns whether the directory holds results in a format of the sweep's plugin.
bool plugin_reads(const std::filesystem::path& directory, const suite::Sweep& sweep,
                  Registry& registry);

/// Returns the config with which a stored sweep is judged. It names the plugin, because a path was
/// relative to another directory. It has no `only`, because the cases have already been selected.
suite::Config judging_config(const suite::Sweep& sweep);

/// Returns the history that judges the sweep and records it. Beside a baseline, a history does
/// neither.
std::optional<std::filesystem::path> history_to_keep(const suite::Config& config);

/// Throws if the sweep could not be judged against that history, or not be recorded in it.
void check_history(const suite::Planned& planned, Registry& registry);

/// Reads the suite's baseline, if it has one. It also compares the baseline with the planned cases,
/// so that a mistake shows before the sweep and not after it.
std::optional<Results> read_baseline(const suite::Planned& planned, Registry& registry);

}  // namespace runbench::launch
