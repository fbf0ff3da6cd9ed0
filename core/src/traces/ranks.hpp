// Reads the traces of one job, and finds the rank that the others wait for.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "traces/breakdown.hpp"

namespace runbench::traces {

/// The traces of a job, by rank.
using Ranks = std::map<std::int64_t, Breakdown>;

/// Reads all traces in a folder and its subfolders. Several traces of one rank are joined.
Ranks read_folder(const std::filesystem::path& folder);
/// Reads a trace or a folder. Throws if there is no trace.
Ranks read_ranks(const std::filesystem::path& path);

/// Returns one value of each step.
std::vector<double> step_times(const Breakdown& rank);
std::vector<double> step_times(const Breakdown& rank, StepCategory category);

/// A collective lasts until its last rank arrives, so that rank spends least time in it. Returns
/// nothing if no rank stands out.
std::optional<std::int64_t> rank_waited_for(const Ranks& ranks);

}  // namespace runbench::traces
