// The least-squares fit of a series by stretches, each level or sloping, at a price for each cut.
#pragma once

#include <cstddef>
#include <vector>

namespace runbench::comparison {

/// A shorter excursion is an outlier, not a change.
constexpr std::size_t kShortestSegment = 3;

/// Where a stretch begins, and the bounds of that place at about 95%.
struct Boundary {
  std::size_t at = 0;
  std::size_t earliest = 0;
  std::size_t latest = 0;
};

struct Segments {
  std::vector<double> levels;  ///< The fitted line, at each value.
  std::vector<Boundary> boundaries;
  double dof = 0;  ///< Left for the residuals.
};

/// `price` is in units of `variance`. There must be values for one stretch at least.
Segments fit_segments(const std::vector<double>& values, double price, double variance);

}  // namespace runbench::comparison
