#include "measure/series.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>
#include <vector>

namespace runbench::measure {
namespace {

/// A value with no step, such as a closing total, counts as later than every step.
std::optional<double> last_value(const Series& series) {
  const Sample* last = nullptr;
  for (const Sample& sample : series) {
    if (last == nullptr || sample.step < 0 || (last->step >= 0 && sample.step >= last->step))
      last = &sample;
  }
  return last == nullptr ? std::nullopt : std::optional(last->value);
}

/// The highest of the first `count` distinct steps. Ranks may log each step several times.
std::int64_t last_warmup_step(const Series& series, std::size_t count) {
  if (count == 0) return -1;
  std::set<std::int64_t> lowest;
  for (const Sample& sample : series) {
    if (sample.step < 0 || (lowest.size() == count && sample.step >= *lowest.rbegin())) continue;
    lowest.insert(std::int64_t{sample.step});
    if (lowest.size() > count) lowest.erase(std::prev(lowest.end()));
  }
  return lowest.empty() ? -1 : *lowest.rbegin();
}

std::vector<double> settled_values(const Series& series, int warmup) {
  const std::int64_t last_dropped =
      last_warmup_step(series, static_cast<std::size_t>(std::max(warmup, 0)));
  std::vector<double> values;
  values.reserve(series.size());
  int unplaced = 0;
  for (const Sample& sample : series) {
    const bool early = sample.step < 0 ? unplaced++ < warmup : sample.step <= last_dropped;
    if (!early && sample.is_warmup == 0) values.push_back(sample.value);
  }
  return values;
}

double median(std::vector<double>& values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return values.size() % 2 == 1 ? *middle
                                : (*std::max_element(values.begin(), middle) + *middle) / 2;
}

}  // namespace

std::optional<double> summarise(const Series& series, const Metric& metric) {
  if (metric.summary == Summary::last) return last_value(series);
  std::vector<double> values = settled_values(series, metric.warmup);
  if (values.empty()) return std::nullopt;
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  switch (metric.summary) {
    case Summary::min: return std::ranges::min(values);
    case Summary::max: return std::ranges::max(values);
    case Summary::mean:
      return std::accumulate(values.begin(), values.end(), 0.0) /
             static_cast<double>(values.size());
    default: return median(values);
  }
}

Curve curve_of(const Series& series) {
  std::vector<Sample> ordered(series.begin(), series.end());
  std::ranges::stable_sort(ordered, {},
                           [](const Sample& sample) -> std::int64_t { return sample.step; });
  const bool has_steps = !ordered.empty() && ordered.back().step >= 0;
  Curve curve;
  for (std::size_t i = 0; i < ordered.size(); ++i) {
    const std::int64_t step = ordered[i].step;
    if (has_steps && (step < 0 || (i + 1 < ordered.size() && ordered[i + 1].step == step)))
      continue;
    if (has_steps) curve.steps.push_back(step);
    curve.values.push_back(ordered[i].value);
    curve.digits.push_back(static_cast<int>(ordered[i].digits));
  }
  return curve;
}

}  // namespace runbench::measure
