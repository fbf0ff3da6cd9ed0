// Judges the last night of a suite against the accepted levels of its history.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compare/levels/level_tracker.hpp"

namespace runbench::comparison {

/// The series of one metric. All have the same number of nights, and a value on the last of them
/// and on an earlier one.
struct SuiteSeries {
  std::vector<GatedSeries> cases;
  GatedSeries shift;  ///< Only its findings and acceptances need to be set.
};

struct SuiteStanding {
  std::vector<Standing> cases;
  std::optional<Standing> shift;  ///< It is present if the whole suite is or may be slower.
};

/// `tests` is the number of series of all metrics, which share the significance level.
SuiteStanding judge_levels(SuiteSeries suite, std::size_t tests);

}  // namespace runbench::comparison
