#pragma once

#include <filesystem>
#include <string>

#include "runbench/plugin/results.hpp"

namespace runbench::fms {

struct Experiment {
  RunResult run;
  std::string device;  ///< The GPU's name, if it was sampled.
};

/// Judges an `exp_N` directory by its logs, since benchmark.py keeps no exit code and misses most
/// failures. `summary` is its results.json, or null if it never got that far.
Experiment read_experiment(const std::filesystem::path& directory, const Value& summary);

}  // namespace runbench::fms
