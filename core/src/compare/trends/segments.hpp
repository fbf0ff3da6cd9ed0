// Fits a series by least squares with flat or sloping segments, at a penalty for each cut.
#pragma once

#include <cstddef>
#include <vector>

namespace runbench::comparison {

/// A shift that lasts for fewer values is an outlier, not a change.
constexpr std::size_t kShortestSegment = 3;

/// The index at which a segment begins, with its 95% confidence bounds.
struct Boundary {
  std::size_t at = 0;
  std::size_t earliest = 0;
  std::size_t latest = 0;
};

struct Segments {
  std::vector<double> levels;  ///< The fitted value at each index.
  std::vector<Boundary> boundaries;
  double dof = 0;  ///< The residual degrees of freedom.
};

/// `penalty` is in units of `variance`. There must be at least `kShortestSegment` values.
Segments fit_segments(const std::vector<double>& values, double penalty, double variance);

}  // namespace runbench::comparison
