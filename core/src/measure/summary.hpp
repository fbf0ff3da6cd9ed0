// From a series to a figure or a curve, by its metric's rule.
#pragma once

#include <cstdint>
#include <optional>

#include "measure/series.hpp"
#include "runbench/plugin/description.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::measure {

/// Returns the metric's summary, or its default if that is `automatic`.
Summary summary_rule(const Metric& metric);

/// Whether the metric's rule is a median or a mean.
bool is_average(const Metric& metric);

/// Tells a series' warm-up from the rest. Ask it of each sample once, in order.
class WarmupFilter {
 public:
  WarmupFilter(const Series& series, const Metric& metric);
  bool leaves_out(const Sample& sample);

 private:
  bool applies_;
  std::int64_t unplaced_left_;  ///< Samples with no step go by position.
  std::int64_t last_step_;
};

/// How many samples come before the first that counts.
std::size_t leading_warmup(const Series& series, const Metric& metric);

/// One figure by the metric's rule, or nothing if only warm-up is left. Except under `last`, one
/// NaN makes the figure NaN.
std::optional<double> summarise(const Series& series, const Metric& metric);

/// The last value of each step, in order of steps; or if no sample has a step, them all.
Curve curve_of(const Series& series, const Metric& metric);

/// Returns the same curve, or for a long one only the few thousand points that a chart needs.
Curve thinned_curve_of(const Series& series, const Metric& metric);

}  // namespace runbench::measure
