// What a series of losses shows, in constant memory.
#pragma once

#include <algorithm>
#include <cmath>

namespace runbench::scan {

/// Running sums of a series, from which a line can be fitted to it.
struct Trend {
  double count = 0;
  double first = 0;
  double lowest = 0;
  double level = 0;  ///< It is about the highest of the last values.
  double mean = 0;
  double squares = 0;     ///< The sum of the squared distances from the mean.
  double covariance = 0;  ///< The same sum for the product of value and position.

  /// After a value that is not finite, the series neither varies nor falls.
  void add(double value) {
    if (count == 0) first = lowest = level = value;
    lowest = std::min(lowest, value);
    level = std::max(value, (level + value) / 2);
    const double distance = value - mean;
    mean += distance / ++count;
    squares += distance * (value - mean);
    covariance += distance * (count - 1) / 2;
  }

  bool varies() const { return squares > 0; }
  /// Returns how far the fitted line falls with each value. It needs two values.
  double fall() const { return -12 * covariance / (count * (count * count - 1)); }
  /// Returns whether that line falls by over three times its standard error.
  bool falls_beyond_noise() const {
    const double explained = -fall() * covariance;
    return covariance < 0 && explained * (count - 2) > 9 * (squares - explained);
  }
  /// Returns whether it also falls by a tenth of the mean. Two values need only that.
  bool falls() const {
    return count >= 2 && fall() * (count - 1) > std::abs(mean) / 10 &&
           (count == 2 || falls_beyond_noise());
  }
};

}  // namespace runbench::scan
