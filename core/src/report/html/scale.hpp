// Maps values to positions along one axis of a chart, and chooses the ticks.
#pragma once

#include <vector>

#include "report/document/chart.hpp"

namespace runbench::reports {

class Scale {
 public:
  /// The extent may be empty or a single value.
  Scale(const Axis& axis, Extent extent);

  /// Returns a position from 0 at the low end to 1 at the high end. A value beyond an end is placed
  /// at that end.
  double position(double value) const;
  const std::vector<Tick>& ticks() const { return ticks_; }
  bool is_log() const { return is_log_; }

 private:
  bool is_log_;
  double low_;  ///< Both ends are logarithms if the scale is logarithmic.
  double high_;
  std::vector<Tick> ticks_;
};

}  // namespace runbench::reports
