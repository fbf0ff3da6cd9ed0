// What a series of losses shows, in constant memory.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace runbench::general {

class Trend {
 public:
  void add(double value) {
    if (!std::isfinite(value)) return;
    if (size_ == 0) first_ = lowest_ = level_ = value;
    varies_ |= value != first_;
    lowest_ = std::min(lowest_, value);
    level_ = std::max(value, (level_ + value) / 2);
    sum_ += value;
    squares_ += value * value;
    products_ += value * static_cast<double>(size_++);
  }

  std::int64_t size() const { return size_; }
  bool varies() const { return varies_; }
  double first() const { return first_; }
  double lowest() const { return lowest_; }
  /// Returns about the highest of the last values.
  double level() const { return level_; }

  /// Returns whether a fitted line falls by a tenth of the mean, and by three standard errors.
  bool falls() const {
    if (size_ < 2) return false;
    const auto n = static_cast<double>(size_);
    const double spread = n * (n * n - 1) / 12;
    const double slope = (products_ - sum_ * (n - 1) / 2) / spread;
    const double explained = slope * slope * spread;
    const double residual = squares_ - sum_ * sum_ / n - explained;
    return -slope * (n - 1) > std::abs(sum_) / n / 10 &&
           (size_ == 2 || explained * (n - 2) > 9 * residual);
  }

 private:
  std::int64_t size_ = 0;
  bool varies_ = false;
  double first_ = 0;
  double lowest_ = 0;
  double level_ = 0;
  double sum_ = 0;
  double squares_ = 0;
  double products_ = 0;  ///< The sum of each value times its index.
};

}  // namespace runbench::general
