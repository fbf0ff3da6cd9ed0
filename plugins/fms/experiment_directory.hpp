#pragma once

#include <filesystem>
#include <optional>

#include "runbench/plugin/results.hpp"

namespace runbench::fms {

/// A case for each `exp_N` in a result directory of benchmark.py, or nothing for any other
/// directory.
std::optional<Results> read_experiment_directory(const std::filesystem::path& root);

}  // namespace runbench::fms
