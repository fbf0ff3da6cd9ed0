#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

namespace runbench::fms {

/// Follows the learning rates of a Trainer's records. By default they fall on a straight line that
/// reaches 0 at the last planned step, so they show how much of its plan a run has carried out.
class LinearDecay {
 public:
  void add_step(double epoch, double rate) {
    constexpr double kRounding = 0.001;  // Later versions print four significant digits.
    const double fall = rate_ - rate;
    if (fall <= 0) {
      falls_ = 0;
    } else if (++falls_ == 1) {
      // The first fall may have begun in the warm-up, so the line starts after it.
      first_rate_ = rate;
      is_straight_ = true;
    } else {
      if (falls_ == 2) first_fall_ = fall;
      is_straight_ &= std::abs(fall - first_fall_) <= first_fall_ / 50 + kRounding * first_rate_;
    }
    ++records_;
    rate_ = rate;
    epoch_ = epoch;
  }

  /// Returns the share of the planned steps that a run took if it ended at this epoch, or nothing
  /// unless it clearly stopped early. A line that ends above 0 looks like a stop too. So the plan
  /// that a stop implies must have a whole number of steps for each record, and of epochs if the
  /// run ended with an epoch.
  std::optional<double> share_taken(double epoch, double planned_steps) const {
    constexpr double kLargestShare = 0.85;
    if (falls_ < 4 || !is_straight_ || !(epoch_ > 0) || rate_ > first_rate_ * 0.95) return {};
    const auto records = static_cast<double>(records_);
    const double left = rate_ * static_cast<double>(falls_ - 1) / (first_rate_ - rate_);
    const double share = records * epoch / epoch_ / (records + left);
    // Later versions print the rate of the step before, which lengthens the line by one step.
    const auto is_whole = [&](double value) {
      return std::abs(value - std::round(value)) <= value * (0.01 + 1 / planned_steps);
    };
    const bool fits_a_plan = is_whole(planned_steps / (records + left)) &&
                             (epoch != std::round(epoch) || is_whole(epoch / share));
    if (share > 0 && share < kLargestShare && left > 2 && fits_a_plan) return share;
    return {};
  }

 private:
  std::int64_t records_ = 0;
  std::int64_t falls_ = 0;  ///< The number of records in a row whose rate fell.
  double first_rate_ = 0;
  double first_fall_ = 0;
  bool is_straight_ = false;
  double rate_ = 0;
  double epoch_ = 0;
};

}  // namespace runbench::fms
