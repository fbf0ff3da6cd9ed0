// These functions use only the suite's `plugin` and `options`. If it names no plugin, they detect
// the format of each file.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runbench/api.hpp"
#include "runbench/plugin/results.hpp"
#include "runbench/registry.hpp"
#include "runbench/suite.hpp"

namespace runbench {

/// Which series of a log the results keep. Ask for `all` if a report will show the series of a bare
/// log, because that log may be a pipe that cannot be read again.
enum class KeptSeries { needed, all };

/// Returns whether the path is a result directory of a sweep, an A/B test or a bisection.
RUNBENCH_API bool is_result_directory(const std::filesystem::path& path);

/// Reads a result directory (even one in use), a results JSON file, a baseline, a file in a
/// plugin's format, or a log. The path `-` means a log on standard input. The first three need no
/// plugin.
RUNBENCH_API Results read_results(const std::filesystem::path& path, const Suite& suite,
                                  Registry& registry, KeptSeries kept = KeptSeries::needed);

/// Returns whether the figures were read as runbench had stored them, so that no parser was used.
inline bool was_stored(const Results& results) {
  return results.origin == "baseline" || (results.origin.empty() && !results.directory.empty());
}

/// Reads several paths like `read_results`, but computes a result directory's figures again from
/// its raw logs. It does not change the directory.
RUNBENCH_API Results parse(const std::vector<std::filesystem::path>& paths, const Suite& suite,
                           Registry& registry, KeptSeries kept = KeptSeries::needed);

struct ExplainedResults {
  Results results;
  std::string text;  ///< Which lines gave which figures, for a person to read.
};

/// Like `parse`, but also explains the figures. It is slower, and keeps in memory each line that
/// gave a value.
RUNBENCH_API ExplainedResults explain(const std::vector<std::filesystem::path>& paths,
                                      const Suite& suite, Registry& registry,
                                      KeptSeries kept = KeptSeries::needed);

}  // namespace runbench
