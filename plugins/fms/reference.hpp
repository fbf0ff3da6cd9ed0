#pragma once

#include <filesystem>
#include <optional>

#include "runbench/plugin/results.hpp"

namespace runbench::fms {

/// A case for each row of a benchmarks.csv, or nothing if the file is something else. Each metric
/// keeps its column's name, and a row with blank metrics is a failed case.
std::optional<Results> read_reference(const std::filesystem::path& path, const Value& options);

}  // namespace runbench::fms
