// Finds the lasting steps in a series of nightly figures, despite noise and outliers.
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
  std::vector<double> levels;  ///< The fitted value at each index.
  std::vector<Boundary> boundaries;
  std::optional<Noise> noise;  ///< The noise of one value about the fit. It needs three values.
};

/// Divides one or more finite values into segments. The probability that a steady series gets a
/// boundary is at most about `alpha`. The time is O(n log n), unless most values are steps.
Segmentation segment(std::span<const double> values, double alpha);

/// Fills in a trend's levels, noise, drift and change points from its entries and values. It leaves
/// the change points' `differences` empty. `trends` is the number of trends that are shown
/// together, which share a 5% probability of a false change point.
void find_change_points(Trend& trend, const Gate& gate, std::size_t trends);

}  // namespace runbench::comparison
