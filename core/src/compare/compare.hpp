// Compares two sets of results in two steps. The first step names the curves that the gates need,
// so that the caller can load them before the second. Neither step opens a log.
#pragma once

#include "compare/pairing.hpp"
#include "compare/statistics/inference.hpp"
#include "suite/config.hpp"

namespace runbench::comparison {

/// Returns whether a plugin read the results from its own format, and so may restate the other
/// side.
bool is_in_plugin_format(const Results& results);

/// The pairs point into the cases of both sides, which must stay in place until they are judged.
struct Matching {
  std::vector<Pair> pairs;
  std::vector<std::vector<Gate>> gates;  ///< The gates of each pair.
  std::vector<std::string> curves;       ///< The metrics that are judged at every step.
  Comparison comparison;                 ///< It has no cases and no verdict yet.
};

Matching match_cases(const Results& base, const Results& candidate, const suite::Judging& judging);

/// Gives the verdict. It leaves the next step to the caller.
Comparison judge(Matching matching, Results base, Results candidate, const TestSettings& settings);

/// Warns about the user's metrics that have no gate because they have no better direction.
void warn_about_ungated_columns(const Results& candidate, Comparison& comparison);

}  // namespace runbench::comparison
