// The centre and spread of values among which a few may be wild. Both take linear time, and
// neither copies a long series.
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

/// The values between two limits, and how many lie elsewhere. NaN is not counted.
class Bracket {
 public:
  /// Limits that nearly always hold the median of the values from which `drawn` came at random.
  /// With too few of those, there are no limits.
  explicit Bracket(std::vector<double> drawn);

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
      // One test, since a branch on either alone would be a coin toss.
      if (static_cast<int>(value >= low) + static_cast<int>(value <= high) == 2) keep(value);
    }
    below_ = below;
    above_ = above;
  }

  /// Nothing if it lies outside. NaN if there were no values.
  std::optional<double> median();

 private:
  void keep(double value);
  double ranked(std::size_t rank);

  double low_ = -std::numeric_limits<double>::infinity();
  double high_ = std::numeric_limits<double>::infinity();
  std::size_t below_ = 0;
  std::size_t at_low_ = 0;  ///< Counted and not kept, since a whole series may be one value.
  std::vector<double> inside_;
  std::size_t at_high_ = 0;
  std::size_t above_ = 0;
};

/// The exact median of what `project` makes of the values, leaving out NaN.
template <class Projection = std::identity>
double median(std::span<const double> values, Projection project = {}) {
  constexpr std::size_t kValuesADraw = 128;
  std::minstd_rand random;
  std::uniform_int_distribution<std::size_t> place(0, values.size() - 1);
  while (true) {
    std::vector<double> drawn(values.size() / kValuesADraw);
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
  constexpr double kSigmaPerMedianDeviation = 1.4826;  // Of a normal distribution.
  const double centre = median(values, project);
  const auto deviation = [&project, centre](double item) {
    const double value = project(item);
    return std::isinf(centre) && value == centre ? 0 : std::abs(value - centre);
  };
  return {centre, kSigmaPerMedianDeviation * median(values, deviation)};
}

}  // namespace runbench::measure
