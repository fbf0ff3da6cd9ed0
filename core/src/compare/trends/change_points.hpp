// Fits nightly figures by stretches, whatever their noise and outliers. See docs/methods.md.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "compare/statistics/noise.hpp"
#include "compare/trends/segments.hpp"
#include "runbench/history.hpp"

namespace runbench::comparison {

struct Segmentation {
  std::vector<double> levels;  ///< The fitted line, at each value.
  std::vector<Boundary> boundaries;
  std::optional<Noise> noise;  ///< Of one value about the line. It takes three values.
};

/// The values must be finite, and one or more. A steady series gets a boundary with a chance of at
/// most about `false_alarms`. It takes time n log n, unless most places are steps.
Segmentation segment(std::span<const double> values, double false_alarms);

/// From a trend's entries and values, works out its levels, noise, drift and change points, less
/// their differences. The `trends` that are shown together share one chance of a false alarm.
void analyse(Trend& trend, const Gate& gate, std::size_t trends);

}  // namespace runbench::comparison
