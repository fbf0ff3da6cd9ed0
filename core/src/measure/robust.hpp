// The median and the spread of values that may include outliers. Both take linear time, and neither
// copies a long series.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <random>
#include <span>
#include <vector>

namespace runbench::measure {

/// Keeps the values between two limits, and counts the others. NaN is ignored.
class Bracket {
 public:
  /// Chooses limits that almost always enclose the median, from a random sample of the values. If
  /// the sample is too small, there are no limits.
  /// The median's rank among n drawn values has a standard deviation of half the root of n.
  explicit Bracket(std::vector<double> drawn) {
    constexpr double kDeviations = 4;
    std::erase_if(drawn, [](double value) { return std::isnan(value); });
    const std::ptrdiff_t middle = std::ssize(drawn) / 2;
    const std::ptrdiff_t reach = std::lround(kDeviations * std::sqrt(drawn.size()) / 2);
    if (reach >= middle) return;
    const auto low = drawn.begin() + (middle - reach);
    const auto high = drawn.begin() + (middle + reach);
    std::nth_element(drawn.begin(), low, drawn.end());
    std::nth_element(low + 1, high, drawn.end());
    low_ = *low;
    high_ = *high;
  }

  template <class Projection>
  void fill(std::span<const double> values, Projection project) {
    const double low = low_;
    const double high = high_;
    std::size_t below = 0;
    std::size_t above = 0;
    for (const double item : values) {
      const double value = project(item);
      below += static_cast<std::size_t>(value < low);
      above += static_cast<std::size_t>(value > high);
      // This is one branch, because a branch on either comparison would be unpredictable.
      if (static_cast<int>(value >= low) + static_cast<int>(value <= high) == 2) keep(value);
    }
    below_ = below;
    above_ = above;
  }

  /// Returns nothing if the median is outside the limits, and NaN if there were no values.
  std::optional<double> median() {
    const std::size_t count = below_ + at_low_ + inside_.size() + at_high_ + above_;
    if (count == 0) return std::numeric_limits<double>::quiet_NaN();
    if (2 * std::max(below_, above_) >= count) return std::nullopt;
    const double upper = ranked(count / 2);
    return count % 2 == 1 ? upper : (ranked(count / 2 - 1) + upper) / 2;
  }

 private:
  void keep(double value) {
    if (value == low_) {
      ++at_low_;
    } else if (value == high_) {
      ++at_high_;
    } else {
      inside_.push_back(value);
    }
  }

  double ranked(std::size_t rank) {
    if (rank < below_ + at_low_) return low_;
    rank -= below_ + at_low_;
    if (rank >= inside_.size()) return high_;
    std::ranges::nth_element(inside_, inside_.begin() + static_cast<std::ptrdiff_t>(rank));
    return inside_[rank];
  }

  double low_ = -std::numeric_limits<double>::infinity();
  double high_ = std::numeric_limits<double>::infinity();
  std::size_t below_ = 0;
  std::size_t at_low_ = 0;  ///< These are only counted, since a series may repeat one value.
  std::vector<double> inside_;
  std::size_t at_high_ = 0;
  std::size_t above_ = 0;
};

/// Returns the exact median of the projected values, ignoring NaN.
template <class Projection = std::identity>
double median(std::span<const double> values, Projection project = {}) {
  constexpr std::size_t kValuesPerDraw = 128;
  std::minstd_rand random;
  std::uniform_int_distribution<std::size_t> place(0, values.size() - 1);
  while (true) {
    std::vector<double> drawn(values.size() / kValuesPerDraw);
    for (double& value : drawn) value = project(values[place(random)]);
    Bracket bracket(std::move(drawn));
    bracket.fill(values, project);
    if (const std::optional<double> found = bracket.median()) return *found;
  }
}

struct Spread {
  double centre = 0;  ///< The median.
  double scale = 0;   ///< The standard deviation that their median deviation implies.
};

template <class Projection = std::identity>
Spread spread_of(std::span<const double> values, Projection project = {}) {
  constexpr double kSigmaPerMedianDeviation = 1.4826;  // For a normal distribution.
  const double centre = median(values, project);
  const auto deviation = [&project, centre](double item) {
    const double value = project(item);
    return std::isinf(centre) && value == centre ? 0 : std::abs(value - centre);
  };
  return {centre, kSigmaPerMedianDeviation * median(values, deviation)};
}

}  // namespace runbench::measure
