// Converts between MindSpeed-LLM's baseline JSON and a run's results.
#pragma once

#include <filesystem>

#include "runbench/plugin/results.hpp"

namespace runbench::mindspeed {

/// Returns whether the start of the file looks like a baseline, valid or not.
bool looks_like_baseline(const std::filesystem::path& file);

/// Returns a case with one run, named after the file, and with the `st` gates at the file's own
/// margins. Throws if the file is not a valid baseline.
CaseResult read_baseline(const std::filesystem::path& file);

Value baseline_document(const RunResult& run);

/// Averages a baseline's timings again, without that many leading records. `choice` is the option
/// as the user gave it.
void average_after(int records, const std::string& choice, CaseResult& baseline);

/// If the baseline has the default warm-up, this gives it the warm-up chosen for the other side.
void match_warmup(CaseResult& baseline, const CaseResult& other);

}  // namespace runbench::mindspeed
