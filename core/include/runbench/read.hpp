#pragma once

#include <filesystem>
#include <vector>

#include "runbench/api.hpp"
#include "runbench/observer.hpp"
#include "runbench/plugin/results.hpp"
#include "runbench/registry.hpp"
#include "runbench/suite.hpp"

namespace runbench {

/// The stored results of a result directory, even one in use, or of a results JSON file.
/// Needs no plugin.
RUNBENCH_API Results read_results(const std::filesystem::path& path);

/// Reads logs, a case for each; `-` is standard input. Of the suite, `plugin` and `options` count,
/// and with no plugin each log's format is detected. A result directory is worked out again from
/// its raw logs, and left as it is.
RUNBENCH_API Results parse(const std::vector<std::filesystem::path>& paths, const Suite& suite,
                           Registry& registry, Observer& observer);

}  // namespace runbench
