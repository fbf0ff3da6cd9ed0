#include "report/html/svg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace runbench::reports {
namespace {

constexpr double kWideRatio = 8;
constexpr double kPadding = 0.05;
constexpr int kMostTicks = 6;
constexpr double kNarrowest = 1e-12;

int exponent_of(double value) { return static_cast<int>(std::floor(std::log10(value) + 1e-9)); }

/// Formats a value with enough digits to tell it from the next tick, which is `step` away. `size`
/// chooses the suffix, such as k or M.
std::string tick_label(double value, double step, double size) {
  if (value == 0) return "0";
  if (size >= 1e12 || size < 1e-3)
    return fmt::format("{:.{}g}", value, std::max(1, exponent_of(size) - exponent_of(step) + 1));
  const int thousands = size >= 1e4 && step >= size / 1e3 ? exponent_of(size) / 3 : 0;
  const double unit = std::pow(1000, thousands);
  return fmt::format("{:.{}f}{}", value / unit, std::max(0, -exponent_of(step / unit)),
                     std::array{"", "k", "M", "G", "T"}.at(thousands));
}

std::vector<Tick> linear_ticks(double low, double high, Axis::Kind kind) {
  const double least = std::max((high - low) / kMostTicks, kind == Axis::Kind::whole ? 1.0 : 0.0);
  const double power = std::pow(10, exponent_of(least));
  double step = power;
  for (const double factor : {2, 5, 10}) step = step < least ? factor * power : step;

  std::vector<Tick> ticks;
  for (auto i = std::llround(std::ceil(low / step)); static_cast<double>(i) * step <= high; ++i) {
    const double value = static_cast<double>(i) * step;
    const std::string label = tick_label(value, step, std::max(-low, high));
    ticks.push_back(
        {value, kind == Axis::Kind::percent ? (value > 0 ? "+" : "") + label + '%' : label});
  }
  return ticks;
}

/// `low` and `high` are logarithms.
std::vector<Tick> log_ticks(double low, double high) {
  const std::vector<double> factors = high - low <= 2.2   ? std::vector{1.0, 2.0, 5.0}
                                      : high - low <= 3.2 ? std::vector{1.0, 3.0}
                                                          : std::vector{1.0};
  const int stride = static_cast<int>((high - low) / kMostTicks) + 1;
  std::vector<Tick> ticks;
  for (auto power = static_cast<int>(std::floor(low)); power <= high; power += stride) {
    for (const double factor : factors) {
      const double value = factor * std::pow(10, power);
      if (std::log10(value) >= low && std::log10(value) <= high)
        ticks.push_back({value, tick_label(value, value, value)});
    }
  }
  return ticks;
}

}  // namespace

Scale::Scale(const Axis& axis, Extent extent) : ticks_(axis.ticks) {
  using Kind = Axis::Kind;
  extent.include(axis.at_least.low);
  extent.include(axis.at_least.high);
  for (const Tick& tick : ticks_) extent.include(tick.value);
  if (axis.kind == Kind::from_zero || axis.kind == Kind::percent || extent.empty())
    extent.include(0);
  is_log_ =
      axis.kind == Kind::log_if_wide && extent.low > 0 && extent.high >= kWideRatio * extent.low;
  low_ = is_log_ ? std::log10(extent.low) : extent.low;
  high_ = is_log_ ? std::log10(extent.high) : extent.high;

  const double size = std::max(-low_, high_);
  double padding = kPadding * (high_ - low_);
  if (high_ - low_ <= std::max(kNarrowest * size, 1 / Extent::kLargest))
    padding = size > 1 / Extent::kLargest ? kPadding * size : 1;
  if (axis.kind == Kind::categories) padding = 0.6;
  if (axis.kind != Kind::from_zero || low_ < 0) low_ -= padding;
  high_ += padding;
  if (ticks_.empty())
    ticks_ = is_log_ ? log_ticks(low_, high_) : linear_ticks(low_, high_, axis.kind);
}

double Scale::position(double value) const {
  if (is_log_) value = value > 0 ? std::log10(value) : low_;
  return std::clamp((value - low_) / (high_ - low_), 0.0, 1.0);
}

}  // namespace runbench::reports
