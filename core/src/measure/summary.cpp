#include "measure/summary.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>
#include <vector>

#include <optional>
#include "measure/robust.hpp"
#include "measure/training_check.hpp"

namespace runbench::measure {
namespace {

/// A value with no step, such as a closing total, counts as later than every step.
std::optional<double> last_value(const Series& series) {
  if (series.empty()) return std::nullopt;
  if (series.is_curve()) return series.values().back();
  Sample last{.step = 0};
  for (const Sample& sample : series) {
    if (sample.step < 0 || (last.step >= 0 && sample.step >= last.step)) last = sample;
  }
  return last.value;
}

/// Returns the highest of the first `count` distinct steps. Ranks may log each step several times.
std::int64_t last_warmup_step(const Series& series, std::size_t count) {
  if (count == 0) return -1;
  std::int64_t last = -1;
  std::set<std::int64_t> lowest;
  for (const Sample& sample : series) {
    if (series.is_curve()) {  // Half of a long series may be warm-up, so store none of it.
      last = sample.step;
      if (--count == 0) break;
    } else if (sample.step >= 0 && (lowest.size() < count || sample.step < last)) {
      lowest.insert(lowest.end(), sample.step);
      if (lowest.size() > count) lowest.erase(last);
      last = *lowest.rbegin();
    }
  }
  return last;
}

std::optional<double> figure_of(std::span<const double> values, Summary rule) {
  if (values.empty()) return std::nullopt;
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); }))
    return std::numeric_limits<double>::quiet_NaN();
  switch (rule) {
    case Summary::min: return std::ranges::min(values);
    case Summary::max: return std::ranges::max(values);
    case Summary::mean:
      return std::accumulate(values.begin(), values.end(), 0.0) /
             static_cast<double>(values.size());
    default: return median(values);
  }
}

void keep_extremes(std::span<const double> values, std::size_t begin, std::size_t end,
                   std::set<std::size_t>& kept) {
  std::optional<std::size_t> lowest;
  std::optional<std::size_t> highest;
  std::optional<std::size_t> gap;
  for (std::size_t i = begin; i < end; ++i) {
    if (!std::isfinite(values[i])) {
      gap = gap.value_or(i);
      continue;
    }
    if (!lowest || values[i] < values[*lowest]) lowest = i;
    if (!highest || values[i] > values[*highest]) highest = i;
  }
  for (const std::optional<std::size_t>& index : {lowest, highest, gap}) {
    if (index) kept.insert(*index);
  }
}

}  // namespace

Summary summary_rule(const Metric& metric) {
  return metric.summary == Summary::automatic ? default_summary(metric.name) : metric.summary;
}

bool is_average(const Metric& metric) {
  return summary_rule(metric) == Summary::median || summary_rule(metric) == Summary::mean;
}

WarmupFilter::WarmupFilter(const Series& series, const Metric& metric)
    : applies_(summary_rule(metric) != Summary::last),
      unplaced_left_(std::max(metric.warmup, 0)),
      last_step_(last_warmup_step(series, static_cast<std::size_t>(unplaced_left_))) {}

bool WarmupFilter::leaves_out(const Sample& sample) {
  const bool is_early = sample.step < 0 ? unplaced_left_-- > 0 : sample.step <= last_step_;
  return applies_ && (is_early || sample.is_warmup);
}

std::size_t leading_warmup(const Series& series, const Metric& metric) {
  WarmupFilter warmup(series, metric);
  std::size_t count = 0;
  for (auto next = series.begin(); next != series.end() && warmup.leaves_out(*next); ++next)
    ++count;
  return count;
}

std::optional<double> summarise(const Series& series, const Metric& metric) {
  const Summary rule = summary_rule(metric);
  if (rule == Summary::last) return last_value(series);
  std::size_t left_out = 0;
  WarmupFilter warmup(series, metric);
  for (const Sample& sample : series) left_out += warmup.leaves_out(sample) ? 1 : 0;
  // A gradient norm that is not finite belongs to a step that fp16 skipped, and is no measurement.
  const bool is_norm = is_gradient_norm(metric.name);
  if (left_out == leading_warmup(series, metric) && !is_norm)
    return figure_of(series.values().subspan(left_out), rule);

  std::vector<double> counted;
  counted.reserve(series.size() - left_out);
  warmup = {series, metric};
  for (const Sample& sample : series) {
    if (!warmup.leaves_out(sample) && (!is_norm || std::isfinite(sample.value)))
      counted.push_back(sample.value);
  }
  return figure_of(counted, rule);
}

Curve curve_of(const Series& series, const Metric& metric) {
  if (!series.is_curve()) return curve_of(series.last_of_each_step(), metric);
  Curve curve{.values = {series.values().begin(), series.values().end()},
              .warmup = static_cast<int>(leading_warmup(series, metric))};
  curve.steps.reserve(series.has_steps() ? series.size() : 0);
  curve.digits.reserve(series.size());
  for (const Sample& sample : series) {
    if (series.has_steps()) curve.steps.push_back(sample.step);
    curve.digits.push_back(sample.digits);
  }
  return curve;
}

Curve thinned_curve_of(const Series& series, const Metric& metric) {
  constexpr std::size_t kLongestWhole = 20'000;
  constexpr std::size_t kBuckets = 2'000;
  if (series.size() <= kLongestWhole) return curve_of(series, metric);
  if (!series.is_curve()) return thinned_curve_of(series.last_of_each_step(), metric);

  const std::size_t warmup = leading_warmup(series, metric);
  Curve curve;
  auto sample = series.begin();
  std::size_t position = 0;
  for (const std::size_t kept : thinned(series.values(), kBuckets)) {
    for (; position < kept; ++position) ++sample;
    curve.values.push_back((*sample).value);
    curve.steps.push_back(series.has_steps() ? (*sample).step
                                             : static_cast<std::int64_t>(kept) + 1);
    curve.warmup += kept < warmup ? 1 : 0;
  }
  return curve;
}

std::vector<std::size_t> thinned(std::span<const double> values, std::size_t buckets) {
  if (values.empty()) return {};
  const std::size_t size = values.size();
  const std::size_t count = std::min(buckets, size);
  std::set<std::size_t> kept{0, size - 1};
  for (std::size_t i = 0; i < count; ++i)
    keep_extremes(values, i * size / count, (i + 1) * size / count, kept);
  return {kept.begin(), kept.end()};
}

}  // namespace runbench::measure
