// Fits nightly figures by stretches, whatever their noise and outliers. See docs/methods.md.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compare/noise.hpp"
#include "compare/segments.hpp"

namespace runbench::comparison {

struct Segmentation {
  std::vector<double> levels;  ///< The fitted line, at each value.
  std::vector<Boundary> boundaries;
  std::optional<Noise> noise;  ///< Of one value about the line. It takes three values.
};

/// The values must be finite, and one or more. A steady series gets a boundary with a chance of at
/// most about `false_alarms`. It takes time n log n, unless most places are steps.
Segmentation segment(std::span<const double> values, double false_alarms);

}  // namespace runbench::comparison
