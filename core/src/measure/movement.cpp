#include "measure/movement.hpp"

#include <cmath>

namespace runbench::measure {

void Movement::add(double value) {
  if (count > 0) jumps += (value - latest) * (value - latest);
  has_always_fallen &= count == 0 || value < latest;
  latest = value;
  Trend::add(value);
}

/// A series is flat if it is constant, or if it is only noise and is long enough to rule out a
/// small fall. A few equal values show nothing, because a learning rate may start at 0.
bool Movement::is_flat() const {
  constexpr double kFewestEqual = 5;
  constexpr double kFewestNoisy = 50;
  constexpr double kSmallFall = 0.02;
  if (squares == 0) return count >= kFewestEqual || mean == 0;
  const bool is_smooth = jumps < squares;  // In noise, the first is twice the second.
  if (count < kFewestNoisy || is_smooth) return false;
  // These are the fall of the fitted line over the whole series, and its standard error.
  const double drop = fall() * count;
  const double error = std::sqrt(12 * squares) / count;
  return drop < error && drop + 3 * error < kSmallFall * std::abs(mean);
}

/// Five values on random batches each fall below the last in under 1% of frozen runs.
bool Movement::falls_every_time() const {
  constexpr double kFewestFalling = 5;
  return count >= kFewestFalling && has_always_fallen;
}

/// A loss often falls most in its first steps, which a line does not fit. Returns whether the first
/// value lies over five standard deviations above the others.
bool Movement::starts_far_higher() const {
  if (count < 5 || first <= mean) return false;
  const double lead = (first - mean) * count / (count - 1);
  return lead * lead * (count - 2) > 25 * (squares - lead * (first - mean));
}

}  // namespace runbench::measure
