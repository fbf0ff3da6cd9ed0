// MindSpeed-LLM's baseline JSON, to and from a run's results.
#pragma once

#include <filesystem>

#include "runbench/plugin/results.hpp"

namespace runbench::mindspeed {

/// Whether the file is meant as a baseline, usable or not. Reads only its start.
bool looks_like_baseline(const std::filesystem::path& file);

/// A case of one run, named after the file, with the `st` gates at the file's own margins.
/// Throws if it cannot serve as a baseline.
CaseResult read_baseline(const std::filesystem::path& file);

Value baseline_document(const RunResult& run);

}  // namespace runbench::mindspeed
