#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "runbench/api.hpp"
#include "runbench/observer.hpp"
#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"
#include "runbench/registry.hpp"
#include "runbench/suite.hpp"

namespace runbench {

/// Judges `candidate` against `base`. It uses the suite's `plugin`, `options`, `gates`, `margin`,
/// `history`, `ignore`, `only`, `subset` and `strict`.
RUNBENCH_API Comparison compare(Results base, Results candidate, const Suite& suite,
                                Registry& registry);

/// Judges `candidate` against the accepted level of the suite's `history`, and changes nothing. If
/// the history already holds these results, only the entries before them count.
RUNBENCH_API Comparison compare_with_history(Results candidate, const Suite& suite,
                                             Registry& registry);

/// Returns the usual place for the extra files of the comparison's plugin: the candidate's result
/// directory, or an empty path if it has none. Returns nothing if the plugin has no such files.
RUNBENCH_API std::optional<std::filesystem::path> comparison_files_directory(
    const Comparison& comparison, Registry& registry);

/// Writes the extra files that the comparison's plugin produces, if that plugin is loaded. If
/// `directory` is empty, it only tells the observer which files those would be.
RUNBENCH_API void write_comparison_files(const Comparison& comparison,
                                         const std::filesystem::path& directory, Registry& registry,
                                         Observer& observer);

/// Returns the text of a baseline file, without failed runs' figures and cases that never ran.
RUNBENCH_API std::string baseline(Results results, Registry& registry);

}  // namespace runbench
