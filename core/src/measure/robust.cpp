#include "measure/robust.hpp"

namespace runbench::measure {

/// The median's rank among n drawn values has a standard deviation of half the root of n.
Bracket::Bracket(std::vector<double> drawn) {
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

void Bracket::keep(double value) {
  if (value == low_) {
    ++at_low_;
  } else if (value == high_) {
    ++at_high_;
  } else {
    inside_.push_back(value);
  }
}

double Bracket::ranked(std::size_t rank) {
  if (rank < below_ + at_low_) return low_;
  rank -= below_ + at_low_;
  if (rank >= inside_.size()) return high_;
  std::ranges::nth_element(inside_, inside_.begin() + static_cast<std::ptrdiff_t>(rank));
  return inside_[rank];
}

std::optional<double> Bracket::median() {
  const std::size_t count = below_ + at_low_ + inside_.size() + at_high_ + above_;
  if (count == 0) return std::numeric_limits<double>::quiet_NaN();
  if (2 * std::max(below_, above_) >= count) return std::nullopt;
  const double upper = ranked(count / 2);
  return count % 2 == 1 ? upper : (ranked(count / 2 - 1) + upper) / 2;
}

}  // namespace runbench::measure
