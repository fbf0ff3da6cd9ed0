#pragma once

#include <optional>
#include <string>

#include "store/result_directory.hpp"
#include "traces/ranks.hpp"

namespace runbench::api {

/// Returns the case that has this id in the results, where credentials are hidden, or null.
const PlannedCase* planned_case(const store::ResultDirectory& directory,
                                const std::string& case_id);

/// Returns the traces of a case's profiled run: the probe's, or else those that the trainer wrote
/// into `{run_dir}`. Returns nothing if there are none, and throws if one is damaged.
std::optional<traces::Ranks> profile_of(const store::ResultDirectory& directory,
                                        const std::string& case_id);

/// Gives the analysis the verdict of the measured runs, which are many more than the one profiled
/// run of each side, and which no profiler has slowed.
void take_verdict(StepAnalysis& analysis, const CaseComparison& judged);

}  // namespace runbench::api
