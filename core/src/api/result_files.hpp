#pragma once

#include "runbench/observer.hpp"
#include "runbench/plugin/results.hpp"
#include "runbench/registry.hpp"

namespace runbench::api {

/// Writes the HTML report and the plugin's own files into the result directory. A file that cannot
/// be written is only a warning, because `runbench report` can write it later.
void write_result_files(const Results& results, Registry& registry, Observer& observer);

}  // namespace runbench::api
