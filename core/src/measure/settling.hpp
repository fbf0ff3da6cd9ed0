// Where a series settles, and whether it then holds steady. docs/methods.md gives the rules.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "measure/summary.hpp"

namespace runbench::measure {

/// How many leading values come before the series settles: at most half, and none if one is NaN.
std::size_t settling_point(std::span<const double> values);

/// Returns the metric with a definite summary and number of warm-up steps, where those are
/// automatic.
Metric with_rule_settled(Metric metric, const Series& series);

/// What weakens the summary of a speed: too few steps, drift or stalls.
struct StabilityWarning {
  std::string warning;   ///< Free of figures, so that reports can count the runs that share it.
  std::string evidence;  ///< The figures.
};
std::vector<StabilityWarning> doubts_about(const Series& series, const Metric& metric);

}  // namespace runbench::measure
