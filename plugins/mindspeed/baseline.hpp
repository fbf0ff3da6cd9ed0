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

/// Averages a baseline's timings again, without that many leading records. `choice` is the option
/// as the user gave it.
void average_after(int records, const std::string& choice, CaseResult& baseline);

/// Gives a baseline that has the default warm-up the one that was chosen for the other side.
void match_warmup(CaseResult& baseline, const CaseResult& other);

}  // namespace runbench::mindspeed
