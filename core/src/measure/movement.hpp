#pragma once

#include "runbench/plugin/parsing/trend.hpp"

namespace runbench::measure {

/// Running sums that show whether a series differs from noise around a constant.
struct Movement : scan::Trend {
  double jumps = 0;  ///< The sum of the squared differences of consecutive values.
  double latest = 0;
  bool has_always_fallen = true;

  void add(double value);
  bool is_flat() const;
  bool clearly_falls() const { return count >= 4 && falls_beyond_noise(); }
  bool falls_every_time() const;
  bool starts_far_higher() const;
};

}  // namespace runbench::measure
