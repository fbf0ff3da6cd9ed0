#pragma once

namespace runbench::measure {

/// Running sums that show whether a series differs from noise around a constant.
struct Movement {
  double count = 0;
  double mean = 0;
  double squares = 0;     ///< The sum of the squared distances from the mean.
  double covariance = 0;  ///< The same sum for the product of value and position.
  double jumps = 0;       ///< The sum of the squared differences of consecutive values.
  double first = 0;
  double latest = 0;
  bool has_always_fallen = true;

  void add(double value);
  bool is_flat() const;
  bool clearly_falls() const;
  bool falls_every_time() const;
  bool starts_far_higher() const;
};

}  // namespace runbench::measure
