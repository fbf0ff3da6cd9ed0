// Finds the end of the warm-up, and checks that the series is steady afterwards.
// docs/reference/methods.md gives the rules.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "measure/summary.hpp"

namespace runbench::measure {

/// Returns the number of values before the series settles: at most half, and 0 if a value is NaN.
std::size_t settling_point(std::span<const double> values);

/// Returns the metric with a definite summary and number of warm-up steps, where those are
/// automatic.
Metric with_rule_settled(Metric metric, const Series& series);

/// A reason to distrust the summary of a speed: too few steps, drift or stalls.
struct StabilityWarning {
  std::string warning;   ///< It has no figures, so reports can count the runs that share it.
  std::string evidence;  ///< The figures behind it.
};
std::vector<StabilityWarning> stability_warnings(const Series& series, const Metric& metric);

}  // namespace runbench::measure
