#include "report/html/curve_charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "measure/thinning.hpp"
#include "report/overview.hpp"
#include "report/verdict_text.hpp"

namespace runbench::reports {
namespace {

using devices::DeviceSample;

/// About one for each pixel of a chart's width.
constexpr std::size_t kCurveBuckets = 320;
constexpr std::size_t kTelemetryBuckets = 80;

double x_at(const Curve& curve, std::size_t index) {
  return static_cast<double>(step_at(curve, index));
}

/// A series without steps pairs by position, so it is drawn at the other's steps.
Curve with_steps_of(const Curve& other, Curve curve) {
  if (!curve.steps.empty() || other.steps.size() < 2) return curve;
  const std::int64_t stride = other.steps.back() - other.steps[other.steps.size() - 2];
  curve.steps = other.steps;
  while (curve.steps.size() < curve.values.size())
    curve.steps.push_back(curve.steps.back() + stride);
  curve.steps.resize(curve.values.size());
  return curve;
}

Rule parting_rule(const StepDifference& first) {
  return {static_cast<double>(first.step), fmt::format("first differs at step {}", first.step)};
}

Chart difference_chart(const std::string& metric, const Curve& base, const Curve& curve,
                       const MetricChange& change) {
  Curve percent;
  for (std::size_t i = 0; i < std::min(base.values.size(), curve.values.size()); ++i) {
    if (step_at(base, i) != step_at(curve, i)) break;
    percent.steps.push_back(step_at(curve, i));
    percent.values.push_back(
        curve.values[i] == base.values[i] ? 0 : 100 * (curve.values[i] / base.values[i] - 1));
  }
  Chart chart{metric + " against the base",
              change.margin > 0 ? basis_text(change) + " shaded" : "must be equal",
              {"step", Axis::Kind::whole},
              {"", Axis::Kind::percent},
              {{"", Ink::blue, Trace::Style::line, points_of(percent)}}};
  if (change.margin > 0) chart.y_bands.push_back({-100 * change.margin, 100 * change.margin});
  if (change.first_difference) chart.rules.push_back(parting_rule(*change.first_difference));
  if (const auto& worst = change.worst_difference) {
    chart.traces.push_back(
        {"worst at " + step_text(*worst),
         Ink::red,
         Trace::Style::marks,
         {{static_cast<double>(worst->step), 100 * (worst->candidate / worst->base - 1)}}});
  }
  return chart;
}

using Track = std::vector<const DeviceSample*>;

struct Quantity {
  const char* title;
  const char* unit;
  std::optional<double> DeviceSample::*reading;
  double scale = 1;
};

/// The first sample of each device is from before the run, and its clock starts the time axis.
Markup telemetry_figure(const std::vector<Track>& tracks, const Quantity& quantity) {
  Chart chart{quantity.title, "", {"seconds"}, {quantity.unit, Axis::Kind::from_zero}};
  const bool is_crowded = tracks.size() > kSeriesInks;
  chart.legend_title = is_crowded ? "" : "device";
  for (const Track& track : tracks) {
    std::vector<double> values;
    for (const DeviceSample* sample : track)
      values.push_back((sample->*quantity.reading).value_or(NAN) * quantity.scale);
    if (std::ranges::count_if(values, [](double value) { return std::isfinite(value); }) < 2)
      continue;
    Trace trace{
        is_crowded ? fmt::format("each of {} devices", tracks.size()) : track.front()->device,
        is_crowded ? Ink::blue : ink_at(&track - tracks.data()), Trace::Style::line};
    for (const std::size_t i : measure::thinned(values, kTelemetryBuckets))
      trace.points.push_back({track[i]->seconds - track.front()->seconds, values[i]});
    chart.traces.push_back(std::move(trace));
  }
  return chart.traces.empty() ? Markup() : figure(chart);
}

}  // namespace

std::vector<Point> points_of(const Curve& curve) {
  std::vector<Point> points;
  for (const std::size_t i : measure::thinned(curve.values, kCurveBuckets))
    points.push_back({x_at(curve, i), curve.values[i]});
  return points;
}

Markup curve_figures(const CurveSubject& subject) {
  const Curve base =
      subject.base != nullptr ? with_steps_of(subject.curve, *subject.base) : Curve();
  const Curve curve = with_steps_of(base, subject.curve);
  if (curve.values.size() < 2) return {};
  Chart chart{
      subject.metric,
      "",
      {curve.steps.empty() ? "record" : "step", Axis::Kind::whole},
      {subject.unit, Axis::Kind::log_if_wide},
      {{"base", Ink::grey, Trace::Style::line, points_of(base)},
       {base.values.empty() ? "" : "new", Ink::blue, Trace::Style::line, points_of(curve)}}};
  if (curve.warmup > 0) {
    const std::size_t first_counted = std::min<std::size_t>(curve.warmup, curve.values.size() - 1);
    chart.x_bands.push_back({x_at(curve, 0),
                             (x_at(curve, first_counted - 1) + x_at(curve, first_counted)) / 2,
                             "warm-up"});
  }
  const auto gap = std::ranges::find_if(curve.values, [](double y) { return !std::isfinite(y); });
  if (gap != curve.values.end()) {
    const auto index = static_cast<std::size_t>(gap - curve.values.begin());
    chart.rules.push_back({x_at(curve, index), fmt::format("{} at step {}", Value(*gap).text(),
                                                           step_at(curve, index))});
  }
  if (subject.change == nullptr || !subject.change->first_difference) return figure(chart);
  chart.rules.push_back(parting_rule(*subject.change->first_difference));
  if (base.values.empty()) return figure(chart);
  return figure(chart) + figure(difference_chart(subject.metric, base, curve, *subject.change));
}

Markup telemetry_figures(const std::vector<DeviceSample>& samples) {
  constexpr std::array kQuantities{
      Quantity{"Device utilisation", "%", &DeviceSample::utilisation},
      Quantity{"Device memory", "GiB", &DeviceSample::memory_mib, 1.0 / 1024},
      Quantity{"Power", "W", &DeviceSample::watts},
      Quantity{"Temperature", "°C", &DeviceSample::celsius},
      Quantity{"Clock", "MHz", &DeviceSample::clock_mhz},
  };
  std::map<std::string, std::size_t> indices;
  std::vector<Track> tracks;
  for (const DeviceSample& sample : samples) {
    const auto [entry, is_new] = indices.try_emplace(sample.device, tracks.size());
    if (is_new) tracks.emplace_back();
    tracks[entry->second].push_back(&sample);
  }
  Markup figures;
  for (const Quantity& quantity : kQuantities) figures += telemetry_figure(tracks, quantity);
  return figures;
}

}  // namespace runbench::reports
