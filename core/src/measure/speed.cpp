#include "measure/speed.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "measure/metrics.hpp"
#include "measure/robust.hpp"
#include "measure/settling.hpp"
#include "measure/summary.hpp"

namespace runbench::measure {
namespace {

constexpr std::string_view kSustained = "sustained_";

/// Returns how many leading values cover any of the first `steps` steps. A log with one record in
/// 100 steps has only its first record in a warm-up of 5 steps.
std::size_t values_covering(const Series& curve, std::int64_t steps) {
  if (!curve.has_steps() || curve.size() < 2) return static_cast<std::size_t>(steps);
  const std::int64_t first = (*curve.begin()).step;
  const std::int64_t in_first = std::clamp<std::int64_t>(first, 1, (*++curve.begin()).step - first);
  std::size_t count = 1;
  for (const Sample& sample : curve) {
    if (in_first + sample.step - first >= steps) break;
    ++count;
  }
  return count;
}

/// Returns how many leading values to leave out where the warm-up is automatic. The settling rule
/// alone would also cut slow steps that follow normal ones, up to half of the run.
std::size_t values_until_steady(const Series& series) {
  constexpr std::size_t kSteadyValues = 3;
  constexpr std::int64_t kLongestOfAShortRun = 10;
  constexpr double kCloseEnough = 0.02;
  const std::span<const double> values = series.values();
  const std::size_t settled = settling_point(values);
  if (settled == 0) return 0;
  const Spread level = spread_of(values.subspan(settled));
  const double tolerance = std::max(3 * level.scale, kCloseEnough * std::abs(level.centre));
  const std::int64_t steps =
      series.has_steps() ? series.highest_step() - (*series.begin()).step + 1 : std::ssize(series);
  // The steps of a short series may be the numbers of records that each stand for many steps.
  const std::int64_t longest =
      std::max(std::clamp<std::int64_t>(steps / 4, 2, kLongestOfAShortRun), steps / 10);
  const std::size_t most = std::min(settled, values_covering(series, longest));
  std::size_t steady = 0;
  for (std::size_t i = 0; i < most; ++i) {
    if (std::abs(values[i] - level.centre) <= tolerance && ++steady == kSteadyValues) return i;
  }
  return most;
}

/// A median needs no warm-up, so its plugin may state none. A mean would then include compilation.
Metric with_sustained_warmup(Metric metric, const Series& series, bool is_stated) {
  const bool has_none =
      summary_rule(metric) == Summary::median && leading_warmup(series, metric) == 0;
  const bool is_automatic = metric.warmup == kAutoWarmup || has_none;
  if (!is_automatic && (is_stated || metric.warmup <= 1)) return metric;
  const Series ordered = series.is_curve() ? Series() : series.last_of_each_step();
  const Series& curve = series.is_curve() ? series : ordered;
  metric.warmup = static_cast<int>(is_automatic ? values_until_steady(curve)
                                                : values_covering(curve, metric.warmup));
  return metric;
}

/// A rate that is printed as 0 in mid-run was rounded down, so its step was slower than any other.
double rate_behind_zero(const Series& series) {
  double lowest = 1;
  for (const double value : series.values()) lowest = value > 0 ? std::min(lowest, value) : lowest;
  return lowest / 2;
}

/// Adds the pauses that the parser has timed to a sustained step time, or those of the timestamps
/// if the timer has missed some. Returns what it added. A share in `stamped` that it
/// did not use becomes 0.
Paused add_pauses_to_time(const Figures& figures, Paused& stamped, Figure& time) {
  const auto found = figures.find(kPauseTime);
  const bool fits = found != figures.end() && found->second.unit == time.unit &&
                    found->second.summary == Summary::mean;
  const double pause = fits ? std::fmax(found->second.value.value_or(0), 0) : 0;
  const Paused timed{.share = pause / (*time.value + pause)};
  if (stamped.share > timed.share) {
    *time.value /= 1 - stamped.share;
    time.slack = *time.value * stamped.error / (1 - stamped.share);
    return stamped;
  }
  stamped = {};
  *time.value += pause;
  return timed;
}

void add_pauses_to_rate(const Paused& pauses, Figure& rate) {
  rate.slack = *rate.value * pauses.error;
  *rate.value *= 1 - pauses.share;
}

}  // namespace

bool is_rate(std::string_view name, std::string_view unit) {
  static const RE2 units("^[^/]*/(s|sec|second)(/|$)");
  static const RE2 names("(?i)throughput|(^|_)(speed|[tiswf]ps)$|(_per_|/)(s|sec|second)(_|/|$)");
  return name == kThroughput ||
         (unit.empty() ? RE2::PartialMatch(name, names) : RE2::PartialMatch(unit, units));
}

bool is_duration(const Metric& metric) {
  static const RE2 units("^(s|sec|ms|us)(/|$)");
  static const RE2 names("(?i)(time|latency|_ms|(^|_)(m?s|secs?|seconds|time)_per_[a-z]+)$");
  return metric.name == kStepTime || (metric.unit.empty() ? RE2::PartialMatch(metric.name, names)
                                                          : RE2::PartialMatch(metric.unit, units));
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

std::optional<double> sustained_speed(const Series& series, const Metric& metric,
                                      bool has_stated_warmup) {
  if (series.size() < 2) return std::nullopt;
  const bool inverts = is_rate(metric.name, metric.unit);
  const double least = inverts ? rate_behind_zero(series) : 0;
  WarmupFilter warmup(series, with_sustained_warmup(metric, series, has_stated_warmup));

  std::int64_t latest_step = (*series.begin()).step;
  std::int64_t gap =
      std::max<std::int64_t>(1, (series.highest_step() - latest_step) / (std::ssize(series) - 1));
  bool has_timed_a_step = false;
  std::size_t counted = 0;
  double steps = 0;
  double mean_time = 0;
  for (const Sample& sample : series) {
    if (sample.step > latest_step) gap = sample.step - std::exchange(latest_step, sample.step);
    has_timed_a_step |= sample.value > 0;
    if (warmup.leaves_out(sample) || !has_timed_a_step || sample.value < 0) continue;
    const double time = inverts ? 1 / std::max(sample.value, least) : sample.value;
    ++counted;
    steps += static_cast<double>(gap);
    mean_time += (time - mean_time) * static_cast<double>(gap) / steps;
  }
  const double speed = inverts ? 1 / mean_time : mean_time;
  return counted >= 2 && std::isfinite(speed) ? std::optional(speed) : std::nullopt;
}

void add_pauses_to_sustained_speeds(Figures& figures, const std::optional<Paused>& of_time,
                                    const std::optional<Paused>& of_rate) {
  const std::string time_name = sustained_name(kStepTime);
  const bool has_time = value_of(figures, time_name) > 0;
  // The pauses of a step time were computed for milliseconds.
  const bool has_stamped_time = of_time && (!has_time || figures.at(time_name).unit == "ms");
  Paused stamped = has_stamped_time ? *of_time : Paused();
  const Paused of_step =
      has_time ? add_pauses_to_time(figures, stamped, figures.at(time_name)) : Paused();
  // A rate that has no timestamps of its own takes the pauses of the step time.
  if (const std::string name = sustained_name(kThroughput); value_of(figures, name))
    add_pauses_to_rate(of_rate.value_or(of_step), figures.at(name));
  const double share = std::max(stamped.share, of_rate.value_or(Paused()).share);
  if (has_stamped_time || of_rate) figures[kPauseShare] = {100 * share, "%", Better::lower};
}

double counted_share(const Series& step_times, const Series& uncounted) {
  const double typical = spread_of(step_times.values()).centre;
  std::map<std::int64_t, double> most;
  for (const Sample& sample : uncounted) most[sample.step] = std::fmax(sample.value, 0);
  std::int64_t previous = (*step_times.begin()).step;
  // As in the sustained speed, the first value counts for the mean gap.
  double counted = static_cast<double>(step_times.highest_step() - previous) /
                   std::max(static_cast<double>(step_times.size()) - 1, 1.0);
  double missing = 0;
  for (const Sample& sample : step_times) {
    const auto gap = static_cast<double>(sample.step - std::exchange(previous, sample.step));
    counted += gap;
    if (const auto found = most.find(sample.step); found != most.end())
      missing += std::clamp(gap * (sample.value / typical - 1), 0.0, found->second);
  }
  return missing > 0 ? counted / (counted + missing) : 1;
}

void add_step_rate(Figures& figures, const std::optional<Paused>& of_time,
                   const std::optional<Paused>& of_rate) {
  if (const double seconds = value_of(figures, kStampedTime).value_or(0);
      seconds > 0 && value_of(figures, kStepRate)) {
    figures.at(kStepRate).slack = *figures.at(kStepRate).value * kLeastPause / seconds;
    return;
  }
  const bool has_exact_pauses = of_time && !value_of(figures, kUncountedSteps);
  const std::optional<Paused>& stamps = of_time ? of_time : of_rate;
  if (has_exact_pauses || !stamps || !(stamps->step_rate > 0)) return;
  figures[kStepRate] = {.value = stamps->step_rate,
                        .unit = "steps/s",
                        .better = Better::higher,
                        .slack = stamps->step_rate * stamps->error_of_step_rate};
}

void excuse_pauses_unknown_to(const Figures& other, Figures& own) {
  const double share = value_of(own, kPauseShare).value_or(0) / 100;
  if (share <= 0 || share >= 1 || value_of(other, kPauseShare)) return;
  for (const auto& [metric, change] :
       {std::pair(kStepTime, share), std::pair(kThroughput, share / (1 - share))}) {
    const std::string name = sustained_name(metric);
    if (const auto value = value_of(own, name)) own.at(name).slack += *value * change;
  }
}

void add_slack_to_final_evaluation(Figures& figures) {
  constexpr double kLeastSeconds = 1;
  constexpr double kShareOfTraining = 0.1;
  if (!value_of(figures, kFinalEvaluationTime)) return;
  const double training = value_of(figures, "optimizer_steps").value_or(0) *
                          value_of(figures, sustained_name(kStepTime)).value_or(0) / 1000;
  figures.at(kFinalEvaluationTime).slack = std::max(kLeastSeconds, kShareOfTraining * training);
}

}  // namespace runbench::measure
