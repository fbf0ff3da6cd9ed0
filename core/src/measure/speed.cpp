#include "measure/speed.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "measure/metrics.hpp"
#include "measure/settling.hpp"
#include "measure/summary.hpp"

namespace runbench::measure {
namespace {

constexpr std::string_view kSustained = "sustained_";

bool has_match(std::string_view text, const RE2& pattern) {
  return RE2::PartialMatch({text.data(), text.size()}, pattern);
}

/// A median needs no warm-up, so its plugin may state none. A mean would then include compilation.
std::size_t unstated_warmup(const Series& series, const Metric& metric) {
  const bool has_none = metric.summary == Summary::median && leading_warmup(series, metric) == 0;
  return has_none ? settling_point(series.values()) : 0;
}

}  // namespace

bool is_rate(std::string_view name, std::string_view unit) {
  static const RE2 units("^[^/]*/(s|sec|second)(/|$)");
  static const RE2 names("(?i)throughput|(^|_)(speed|[tiswf]ps)$|(_per_|/)(s|sec|second)(_|/|$)");
  return name == kThroughput || (unit.empty() ? has_match(name, names) : has_match(unit, units));
}

bool is_duration(const Metric& metric) {
  static const RE2 units("^(s|sec|ms|us)(/|$)");
  static const RE2 names("(?i)(time|latency|_ms|_per_(step|it|iter|iteration|batch))$");
  return metric.name == kStepTime ||
         (metric.unit.empty() ? has_match(metric.name, names) : has_match(metric.unit, units));
}

bool has_sustained_speed(const Metric& metric) {
  if (metric.detail && metric.name != kThroughput && metric.name != kStepTime) return false;
  return is_average(metric) && (is_rate(metric.name, metric.unit) || is_duration(metric));
}

std::string sustained_name(std::string_view metric) {
  return std::string(kSustained).append(metric);
}

std::optional<std::string> sustained_source(std::string_view name) {
  if (!name.starts_with(kSustained)) return std::nullopt;
  return std::string(name.substr(kSustained.size()));
}

std::optional<double> sustained_speed(const Series& series, const Metric& metric) {
  if (series.size() < 2) return std::nullopt;
  const bool inverts = is_rate(metric.name, metric.unit);
  const std::size_t first_counted = unstated_warmup(series, metric);
  WarmupFilter warmup(series, metric);

  std::int64_t latest_step = (*series.begin()).step;
  std::int64_t gap =
      std::max<std::int64_t>(1, (series.highest_step() - latest_step) / (std::ssize(series) - 1));
  std::size_t position = 0;
  std::size_t counted = 0;
  double steps = 0;
  double mean_time = 0;
  for (const Sample& sample : series) {
    if (sample.step > latest_step) gap = sample.step - std::exchange(latest_step, sample.step);
    const bool is_early = position++ < first_counted;
    // A trainer prints a rate of 0 where it has not timed anything yet.
    if (warmup.leaves_out(sample) || is_early || sample.value <= 0) continue;
    const double time = inverts ? 1 / sample.value : sample.value;
    ++counted;
    steps += static_cast<double>(gap);
    mean_time += (time - mean_time) * static_cast<double>(gap) / steps;
  }
  const double speed = inverts ? 1 / mean_time : mean_time;
  return counted >= 2 && std::isfinite(speed) ? std::optional(speed) : std::nullopt;
}

}  // namespace runbench::measure
