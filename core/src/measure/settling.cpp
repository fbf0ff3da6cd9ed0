#include "measure/settling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "formats/text.hpp"
#include "formats/units.hpp"
#include "measure/metrics.hpp"
#include "measure/robust.hpp"
#include "measure/speed.hpp"

namespace runbench::measure {
namespace {

constexpr double kNegligibleNoise = 0.005;  ///< Relative noise below this justifies no warm-up.
constexpr double kClipDeviations = 4;       ///< Values are clipped to so many standard deviations.
constexpr double kSignificantErrors = 3;    ///< A warm-up differs by so many standard errors.

constexpr std::int64_t kFewestSteps = 5;
constexpr double kLargestDrift = 0.05;
constexpr double kStallFactor = 3;
constexpr double kLargestStallShare = 0.1;

struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double value) {
    count += 1;
    sum += value;
    squares += value * value;
  }
  double mean() const { return sum / count; }
  double variance() const { return std::max(0.0, squares / count - mean() * mean()); }
};

/// One value is a total, not a series, and a value logged every so many steps stands for them all.
std::optional<StabilityWarning> too_few_steps(const Series& curve, std::int64_t kept,
                                              const std::string& name) {
  if (curve.size() < 2 || kept == 0) return std::nullopt;
  const std::int64_t stride =
      curve.has_steps() ? (curve.highest_step() - (*curve.begin()).step) / (std::ssize(curve) - 1)
                        : 1;
  if (kept * stride >= kFewestSteps) return std::nullopt;
  return StabilityWarning{
      fmt::format("'{}' rests on fewer than {} steps; run more", name, kFewestSteps),
      formats::counted(kept * stride, "step") + " after the warm-up"};
}

/// Compares the first third with the last.
std::optional<StabilityWarning> drift(std::span<const double> values, const std::string& name) {
  constexpr std::size_t kShortestThird = 4;
  constexpr double kBeyondChance = 5;  // Standard errors; high, as steps are not independent.
  const std::size_t third = values.size() / 3;
  if (third < kShortestThird) return std::nullopt;
  const Spread first = spread_of(values.first(third));
  const Spread last = spread_of(values.last(third));
  const double error = std::hypot(first.scale, last.scale) *
                       std::sqrt(std::numbers::pi / 2 / static_cast<double>(third));
  const double gap = last.centre - first.centre;
  if (std::abs(gap) <= std::max(kLargestDrift * first.centre, kBeyondChance * error))
    return std::nullopt;
  return StabilityWarning{
      fmt::format("'{}' {} by more than {:.0f}% after the warm-up, so its figure depends on the "
                  "length of the run",
                  name, gap > 0 ? "rises" : "falls", kLargestDrift * 100),
      fmt::format("the median goes from {} in the first third to {} in the last",
                  formats::format_figure(first.centre), formats::format_figure(last.centre))};
}

/// Slow steps are weighed by the time that they take, so a rare checkpoint gives no warning.
std::optional<StabilityWarning> stalls(std::span<const double> values, const Metric& metric) {
  constexpr double kFarOut = 10;  // Standard deviations, so that a broad spread is no stall.
  const auto time_of = [inverts = is_rate(metric.name, metric.unit)](double value) {
    return value > 0 ? (inverts ? 1 / value : value) : NAN;
  };
  const auto timed = std::ranges::count_if(values, [](double value) { return value > 0; });
  if (timed < kFewestSteps) return std::nullopt;
  const auto [usual, scale] = spread_of(values, time_of);
  const double limit = std::max(kStallFactor * usual, usual + kFarOut * scale);
  std::size_t count = 0;
  double lost = 0;
  double total = 0;
  double longest = 0;
  for (const double value : values) {
    const double time = time_of(value);
    if (std::isnan(time)) continue;
    total += time;
    if (time <= limit) continue;
    ++count;
    lost += time - usual;
    longest = std::max(longest, time);
  }
  if (lost <= kLargestStallShare * total) return std::nullopt;
  return StabilityWarning{
      fmt::format("'{}' has stalls that take more than {:.0f}% of the time", metric.name,
                  kLargestStallShare * 100),
      fmt::format("{} of {} values, up to {:.1f} times as slow as the median, cost {:.0f}% "
                  "of the time",
                  count, timed, longest / usual, lost / total * 100)};
}

}  // namespace

/// Applies the marginal standard error rule, which cuts where the mean of the rest has the least
/// error. Values are clipped, so that a stall in mid-run does not move the cut there.
std::size_t settling_point(std::span<const double> values) {
  const std::size_t half = values.size() / 2;
  if (values.size() < 4 || std::ranges::any_of(values, [](double x) { return std::isnan(x); }))
    return 0;
  const Spread late = spread_of(values.subspan(half));
  const double negligible = kNegligibleNoise * std::abs(late.centre);
  const double scale = std::max(late.scale, negligible);
  if (!std::isfinite(scale) || scale == 0) return 0;

  Moments rest;
  Moments kept;
  double least_error = INFINITY;
  for (std::size_t i = values.size(); i-- > 0;) {
    rest.add(
        std::clamp(values[i] - late.centre, -kClipDeviations * scale, kClipDeviations * scale));
    const double error = (rest.variance() + negligible * negligible) / rest.count;
    if (i > half || error > least_error) continue;
    least_error = error;
    kept = rest;
  }

  // The rule may cut a steady series by chance, so the cut values must differ significantly.
  const std::size_t cut = values.size() - static_cast<std::size_t>(kept.count);
  const auto stands_out = [&](double value, double count) {
    return std::abs(value - kept.mean()) >
           kSignificantErrors * scale * std::sqrt(1 / count + 1 / kept.count);
  };
  const double dropped = rest.count - kept.count;
  return cut > 0 && (stands_out(values.front() - late.centre, 1) ||
                     stands_out((rest.sum - kept.sum) / dropped, dropped))
             ? cut
             : 0;
}

/// A loss never settles, and a peak counts whenever it comes.
Metric with_rule_settled(Metric metric, const Series& series) {
  metric.summary = summary_rule(metric);
  if (metric.warmup != kAutoWarmup) return metric;
  const bool settles = is_average(metric) && !metric.name.ends_with(kLoss);
  if (settles && !series.is_curve())
    return with_rule_settled(std::move(metric), series.last_of_each_step());
  metric.warmup = settles ? static_cast<int>(settling_point(series.values())) : 0;
  return metric;
}

std::vector<StabilityWarning> stability_warnings(const Series& series, const Metric& metric) {
  if (!series.is_curve()) return stability_warnings(series.last_of_each_step(), metric);
  const auto values = series.values().subspan(leading_warmup(series, metric));
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return {};
  // What is left of a warm-up does not move a median.
  const std::size_t leftover = metric.summary == Summary::median ? settling_point(values) : 0;
  std::vector<StabilityWarning> warnings;
  for (const auto& found : {too_few_steps(series, std::ssize(values), metric.name),
                            drift(values, metric.name), stalls(values.subspan(leftover), metric)}) {
    if (found) warnings.push_back(*found);
  }
  return warnings;
}

}  // namespace runbench::measure
