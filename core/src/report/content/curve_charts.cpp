// Charts of what happened during one run.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "measure/thinning.hpp"
#include "report/content/changes.hpp"
#include "report/content/details.hpp"

namespace runbench::reports {
namespace {

using devices::DeviceSample;

/// A chart has about one bucket for each pixel of its width.
constexpr std::size_t kCurveBuckets = 320;
constexpr std::size_t kTelemetryBuckets = 80;

double x_at(const Curve& curve, std::size_t index) {
  return static_cast<double>(step_at(curve, index));
}

/// Returns the curve as a line of at most a few hundred points, which keep its spikes.
std::vector<Point> points_of(const Curve& curve) {
  std::vector<Point> points;
  for (const std::size_t i : measure::thinned(curve.values, kCurveBuckets))
    points.push_back({x_at(curve, i), curve.values[i]});
  return points;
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

Rule divergence_rule(const StepDifference& first) {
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
              change.margin > 0 ? "shaded: " + basis_text(change) : "the curves must be equal",
              {"step", Axis::Kind::whole},
              {"", Axis::Kind::percent},
              {{"", Colour::blue, Trace::Style::line, points_of(percent)}}};
  if (change.margin > 0) chart.y_bands.push_back({-100 * change.margin, 100 * change.margin});
  if (change.first_difference) chart.rules.push_back(divergence_rule(*change.first_difference));
  if (const auto& worst = change.worst_difference) {
    chart.traces.push_back(
        {"worst at " + step_text(*worst),
         Colour::red,
         Trace::Style::markers,
         {{static_cast<double>(worst->step), 100 * (worst->candidate / worst->base - 1)}}});
  }
  return chart;
}

using DeviceSamples = std::vector<const DeviceSample*>;

struct Quantity {
  const char* title;
  const char* unit;
  std::optional<double> DeviceSample::*reading;
  double scale = 1;
};

/// The first sample of each device is from before the run, and its clock starts the time axis.
Chart telemetry_chart(const std::vector<DeviceSamples>& by_device, const Quantity& quantity) {
  Chart chart{quantity.title, "", {"seconds"}, {quantity.unit, Axis::Kind::from_zero}};
  const bool is_crowded = by_device.size() > kSeriesColours;
  chart.legend_title = is_crowded ? "" : "device";
  for (const DeviceSamples& device : by_device) {
    std::vector<double> values;
    for (const DeviceSample* sample : device)
      values.push_back((sample->*quantity.reading).value_or(NAN) * quantity.scale);
    if (std::ranges::count_if(values, [](double value) { return std::isfinite(value); }) < 2)
      continue;
    Trace trace{
        is_crowded ? fmt::format("each of {} devices", by_device.size()) : device.front()->device,
        is_crowded ? Colour::blue : colour_at(&device - by_device.data()), Trace::Style::line};
    for (const std::size_t i : measure::thinned(values, kTelemetryBuckets))
      trace.points.push_back({device[i]->seconds - device.front()->seconds, values[i]});
    chart.traces.push_back(std::move(trace));
  }
  return chart;
}

Chart curve_chart(const std::string& metric, const std::string& unit, const Curve& base,
                  const Curve& curve) {
  Chart chart{
      metric,
      "",
      {curve.steps.empty() ? "record" : "step", Axis::Kind::whole},
      {unit, Axis::Kind::log_if_wide},
      {{"base", Colour::grey, Trace::Style::line, points_of(base)},
       {base.values.empty() ? "" : "new", Colour::blue, Trace::Style::line, points_of(curve)}}};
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
  return chart;
}

/// Adds a chart for each quantity that was sampled, with a line for each device.
void add_telemetry_charts(const std::vector<DeviceSample>& samples, std::vector<Chart>& charts) {
  constexpr std::array kQuantities{
      Quantity{"Device utilisation", "%", &DeviceSample::utilisation},
      Quantity{"Device memory", "GiB", &DeviceSample::memory_mib, 1.0 / 1024},
      Quantity{"Power", "W", &DeviceSample::watts},
      Quantity{"Temperature", "°C", &DeviceSample::celsius},
      Quantity{"Clock", "MHz", &DeviceSample::clock_mhz},
  };
  std::map<std::string, std::size_t> indices;
  std::vector<DeviceSamples> by_device;
  for (const DeviceSample& sample : samples) {
    const auto [entry, is_new] = indices.try_emplace(sample.device, by_device.size());
    if (is_new) by_device.emplace_back();
    by_device[entry->second].push_back(&sample);
  }
  for (const Quantity& quantity : kQuantities) {
    if (Chart chart = telemetry_chart(by_device, quantity); !chart.traces.empty())
      charts.push_back(std::move(chart));
  }
}

}  // namespace

RunCharts chart_run(const Results& results, ChartedRun source, const Curves& curves,
                    const Curves& base_curves, const std::vector<DeviceSample>& samples) {
  RunCharts run{std::move(source)};
  for (const std::string& metric : run.source.metrics) {
    const auto own = curves.find(metric);
    if (own == curves.end() || own->second.values.size() < 2) continue;
    const Curve base =
        base_curves.contains(metric) ? with_steps_of(own->second, base_curves.at(metric)) : Curve();
    const Curve curve = with_steps_of(base, own->second);
    run.curve_charts[metric] = run.charts.size();
    run.charts.push_back(curve_chart(metric, example_of(results, metric).unit, base, curve));

    // A divergence may be too small to see between the curves, so it gets a chart of its own.
    const MetricChange* change = run.source.change(metric);
    if (change == nullptr || !change->first_difference) continue;
    run.charts.back().rules.push_back(divergence_rule(*change->first_difference));
    if (!base.values.empty()) run.charts.push_back(difference_chart(metric, base, curve, *change));
  }
  add_telemetry_charts(samples, run.charts);
  return run;
}

}  // namespace runbench::reports
