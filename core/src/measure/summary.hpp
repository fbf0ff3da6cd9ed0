// Turns a series into a figure or a curve, by its metric's rule.
#pragma once

#include <cstdint>
#include <optional>

#include <cstddef>
#include <span>
#include <vector>
#include "measure/series.hpp"
#include "runbench/plugin/description.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::measure {

/// Returns the metric's summary, or its default if that is `automatic`.
Summary summary_rule(const Metric& metric);

/// Returns whether the metric's rule is a median or a mean.
bool is_average(const Metric& metric);

/// Separates the warm-up of a series from the rest. Pass it each sample once, in order.
class WarmupFilter {
 public:
  WarmupFilter(const Series& series, const Metric& metric);
  bool leaves_out(const Sample& sample);

 private:
  bool applies_;
  std::int64_t unplaced_left_;  ///< Samples with no step are counted by position.
  std::int64_t last_step_;
};

/// Returns the number of warm-up samples at the start of the series.
std::size_t leading_warmup(const Series& series, const Metric& metric);

/// Returns the figure by the metric's rule, or nothing if every sample is warm-up. Except under
/// `last`, one NaN makes the figure NaN.
std::optional<double> summarise(const Series& series, const Metric& metric);

/// Returns the last value of each step in step order, or every value if no sample has a step.
Curve curve_of(const Series& series, const Metric& metric);

/// Returns the same curve, or for a long one only the few thousand points that a chart needs.
Curve thinned_curve_of(const Series& series, const Metric& metric);

/// Returns the ascending indices of the values to draw: both ends and, in each of `buckets` equal
/// ranges, the lowest value, the highest and the first that is not finite. So every spike is drawn.
std::vector<std::size_t> thinned(std::span<const double> values, std::size_t buckets);

}  // namespace runbench::measure
