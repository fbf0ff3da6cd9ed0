// Of the suite that these take, only `plugin` and `options` count. With no plugin, the format of
// each file is detected.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runbench/api.hpp"
#include "runbench/plugin/results.hpp"
#include "runbench/registry.hpp"
#include "runbench/suite.hpp"

namespace runbench {

/// Which series of a log the results keep. Reports read those of a result directory when they need
/// them, but a bare log may be a pipe.
enum class KeptSeries { needed, all };

/// Reads a result directory (even one in use), a results JSON file, a baseline, a plugin's format,
/// or a log; `-` is a log on standard input. The first three need no plugin.
RUNBENCH_API Results read_results(const std::filesystem::path& path, const Suite& suite,
                                  Registry& registry, KeptSeries kept = KeptSeries::needed);

/// The same for several paths, except that a result directory is worked out again from its raw
/// logs. It is left as it is.
RUNBENCH_API Results parse(const std::vector<std::filesystem::path>& paths, const Suite& suite,
                           Registry& registry, KeptSeries kept = KeptSeries::needed);

struct ExplainedResults {
  Results results;
  std::string text;  ///< Which lines gave which figures, for a person to read.
};

/// The same as `parse`, but slower, and it holds each line that gave a value in memory.
RUNBENCH_API ExplainedResults explain(const std::vector<std::filesystem::path>& paths,
                                      const Suite& suite, Registry& registry,
                                      KeptSeries kept = KeptSeries::needed);

}  // namespace runbench
