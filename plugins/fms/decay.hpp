#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace runbench::fms {

/// Follows the learning rates of a Trainer's records. They usually fall on a straight line or a
/// cosine that reaches 0 at the last planned step, so they show how much of its plan a run has
/// carried out.
class Decay {
 public:
  void add_step(double epoch, double rate) {
    // The first fall may have begun in the warm-up, so the decay starts after it.
    if (rate < rate_) {
      falling_.push_back(rate);
    } else {
      falling_.clear();
    }
    ++records_;
    rate_ = rate;
    peak_ = std::max(peak_, rate);
    epoch_ = epoch;
  }

  /// Returns the share of the planned steps that a run took if it ended at this epoch, or nothing
  /// unless it clearly stopped early. A line that ends above 0 looks like a stop too. So the plan
  /// that a stop implies must have a whole number of steps for each record, and of epochs if the
  /// run ended with an epoch.
  std::optional<double> share_taken(double epoch, double planned_steps) const {
    constexpr double kLargestShare = 0.85;
    if (falling_.size() < 4 || !(epoch_ > 0) || !(rate_ > 0) || rate_ > falling_.front() * 0.95)
      return {};
    std::optional<double> left = records_left_on_line(falling_);
    if (!left) left = records_left_on_line(angles_on_cosine());
    if (!left) return {};
    const auto records = static_cast<double>(records_);
    const double interval = planned_steps / (records + *left);
    const double share = records * epoch / epoch_ * std::round(interval) / planned_steps;
    // Later versions print the rate of the step before, which lengthens the line by one step.
    const auto is_whole = [&](double value) {
      return std::abs(value - std::round(value)) <= value * (0.01 + 1 / planned_steps);
    };
    const bool fits_a_plan =
        is_whole(interval) && (epoch != std::round(epoch) || is_whole(epoch / share));
    if (fits_a_plan && *left > 2 && share > 0 && share < kLargestShare) return share;
    return {};
  }

  /// Returns whether several records have a rate, and it stays too high to show the plan's end.
  bool ends_far_above_zero() const {
    return records_ > 1 && rate_ > peak_ / 4 && !is_almost_done();
  }

 private:
  bool is_almost_done() const {
    return falling_.size() > 1 && rate_ <= 2 * (falling_[falling_.size() - 2] - rate_);
  }

  /// Returns after how many more records the values would reach 0, if they lie on a straight line.
  static std::optional<double> records_left_on_line(const std::vector<double>& values) {
    constexpr double kRounding = 0.001;  // Later versions print four significant digits.
    const double whole_fall = values.front() - values.back();
    const double fall = whole_fall / static_cast<double>(values.size() - 1);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double error = values.front() - fall * static_cast<double>(i) - values[i];
      if (!(std::abs(error) <= whole_fall / 500 + kRounding * values.front())) return {};
    }
    return values.back() / fall;
  }

  /// Returns the angle that each rate has left to go on a cosine decay. No record need show the
  /// decay's peak, so that is chosen such that three equally spaced angles lie on a line.
  std::vector<double> angles_on_cosine() const {
    double low = falling_.front();
    double high = 2 * peak_;
    const auto angle = [&](double rate) { return std::asin(std::sqrt(2 * rate / (low + high))); };
    const std::size_t half = (falling_.size() - 1) / 2;
    for (int round = 0; round < 50; ++round) {
      const bool is_too_low =
          angle(falling_[0]) + angle(falling_[2 * half]) > 2 * angle(falling_[half]);
      (is_too_low ? low : high) = (low + high) / 2;
    }
    std::vector<double> angles(falling_.size());
    std::ranges::transform(falling_, angles.begin(), angle);
    return angles;
  }

  std::int64_t records_ = 0;
  std::vector<double> falling_;  ///< The rates of the latest records, if each was below the last.
  double rate_ = 0;
  double peak_ = 0;
  double epoch_ = 0;
};

}  // namespace runbench::fms
