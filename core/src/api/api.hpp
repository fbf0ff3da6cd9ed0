// The parts of the API that the launchers and searches also call.
#pragma once

#include "compare/statistics/inference.hpp"
#include "runbench/compare.hpp"
#include "runbench/observer.hpp"
#include "suite/config.hpp"

namespace runbench::api {

/// Does what `runbench::compare` does, for a suite that has already been read.
Comparison compare(Results base, Results candidate, const suite::Config& config,
                   Registry& registry);

/// Does the same for a caller that knows more about the runs than the results say. It leaves the
/// next step to that caller.
Comparison compare_on(const comparison::TestSettings& settings, Results base, Results candidate,
                      const suite::Config& config, Registry& registry);

/// Does what `runbench::compare_with_history` does. A missing or empty file is a history with no
/// entries. `Comparison::base` has the provenance of the last good entry.
Comparison compare_with_history(Results candidate, const suite::Config& config, Registry& registry);

/// Writes the HTML report and the plugin's own files into the result directory. A file that cannot
/// be written is only a warning, because `runbench report` can write it later.
void write_result_files(const Results& results, Registry& registry, Observer& observer);

}  // namespace runbench::api
