// Judges results against the accepted levels of a history file.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "compare/levels/level_tracker.hpp"
#include "history/reader.hpp"
#include "runbench/plugin/results.hpp"
#include "suite/config.hpp"

namespace runbench::comparison {

/// Adds the curves of those metrics to the results.
using CurveLoader = std::function<void(Results&, const std::vector<std::string>& metrics)>;

/// If the history already holds the results, it may also hold what their reruns found.
enum class OwnFindings { ignored, used };

struct JudgedNight {
  Comparison comparison;
  std::map<history::SeriesKey, Standing> standings;  ///< Their nights are the reader's entries.
};

/// Judges the results against the first `night` entries of the reader, which must be at least one.
JudgedNight judge_night(const history::Reader& reader, std::size_t night, Results results,
                        const suite::Config& config, const CurveLoader& load_curves,
                        OwnFindings own_findings);

/// Gives the verdict, and leaves the next step to the caller. If the history already holds the
/// results, only the entries before them count. A missing or empty file has no entries.
Comparison judge_against_history(Results candidate, const suite::Config& config,
                                 const CurveLoader& load_curves, OwnFindings own_findings);

}  // namespace runbench::comparison
