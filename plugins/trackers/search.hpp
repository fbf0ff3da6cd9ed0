// Finds the runs in a file or below a directory.
#pragma once

#include <optional>

#include "recording.hpp"
#include "runbench/plugin/log_parser.hpp"

namespace runbench::trackers {

/// Returns nothing if the path holds no tracker's files. If a directory holds those of several
/// trackers, they usually describe the same job, so only the runs of one tracker are returned.
std::optional<SavedRuns> find_tracked_runs(const std::string& path);

/// Reads one of those runs.
Recording read_tracked_run(const SavedRun& run);

}  // namespace runbench::trackers
