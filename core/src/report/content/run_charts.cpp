// Chooses the runs whose curves and telemetry a report shows, and charts them.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "measure/aggregate.hpp"
#include "measure/metrics.hpp"
#include "measure/summary.hpp"
#include "report/content/changes.hpp"
#include "report/content/documents.hpp"
#include "report/content/wording.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace {

enum class Urgency { got_worse, diverged, routine };

Urgency urgency_of(const ChartedRun& charted) {
  if (charted.compared != nullptr && charted.compared->verdict == Verdict::worse)
    return Urgency::got_worse;
  const RunResult* worst = worst_run(*charted.result);
  return worst != nullptr && worst->failure && worst->failure->kind == FailureKind::diverged
             ? Urgency::diverged
             : Urgency::routine;
}

const RunResult* first_usable_run(const CaseResult* result) {
  if (result == nullptr) return nullptr;
  const auto found = std::ranges::find_if(result->runs, measure::is_usable);
  return found == result->runs.end() ? nullptr : &*found;
}

/// Prefers the run that diverged from the base, and then a run that failed after some steps.
const RunResult* representative_run(const ChartedRun& charted) {
  const std::vector<RunResult>& runs = charted.result->runs;
  for (const RunResult& run : runs) {
    for (const auto& [metric, curve] : run.curves) {
      const MetricChange* change = change_of(charted.compared, metric);
      if (change != nullptr && change->first_difference &&
          std::ranges::count(curve.values, change->first_difference->candidate) > 0)
        return &run;
    }
  }
  for (const RunResult& run : runs) {
    if (run.status == Status::failed && run.steps > 1) return &run;
  }
  const RunResult* usable = first_usable_run(charted.result);
  return usable != nullptr ? usable : &runs.front();
}

/// Chooses the metrics that diverged, the usual ones, and the columns that kept a curve of steps.
void choose_metrics(ChartedRun& charted, const Results& results, const Ranking& ranking) {
  const RunResult& run = *charted.run;
  Names& names = charted.metrics;
  if (run.steps == 1) return;
  for (const auto& [name, figure] : run.metrics) {
    const MetricChange* change = change_of(charted.compared, name);
    if (change != nullptr && change->first_difference) names.push_back(name);
  }
  charted.needs_every_step = !names.empty();
  for (const char* name : {measure::kLoss, measure::kStepTime, measure::kThroughput})
    add_once(names, name);
  if (!ranking.metric.empty()) add_once(names, ranking.metric);
  for (const std::string& name : results.columns) {
    if (run.curves.contains(name) && !run.curves.at(name).steps.empty()) add_once(names, name);
  }
}

/// Returns a chart for each metric, with a line for each case.
Charts overlays(const std::vector<ChartedRun>& runs, const Parameters& parameters) {
  std::map<std::string, Chart> by_metric;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    for (const Chart& own : runs[i].charts) {
      if (std::ranges::count(runs[i].metrics, own.title) == 0) continue;
      const Chart empty{own.title + ", all cases", "", {"step", Axis::Kind::whole}, own.y};
      Chart& overlay = by_metric.try_emplace(own.title, empty).first->second;
      overlay.traces.push_back({parameters.label(*runs[i].result), colour_at(i), Trace::Style::line,
                                own.traces.back().points});
    }
  }
  Charts charts;
  for (auto& [metric, chart] : by_metric) {
    if (chart.traces.size() > 1) charts.items.push_back(std::move(chart));
  }
  return charts;
}

/// Returns the case's verdict or status, and which of its runs the charts show.
std::vector<Badge> badges_of(const ChartedRun& charted) {
  const CaseResult& result = *charted.result;
  std::vector<Badge> badges;
  if (const CaseComparison* compared = charted.compared) {
    badges.push_back({words_for(compared->verdict), tone_of(compared->verdict)});
  } else if (result.status != Status::ok) {
    badges.push_back({detail::name_of(result.status), tone_of(result.status)});
  }
  if (result.runs.size() > 1)
    badges.push_back(
        {fmt::format("run {} of {}", charted.run - result.runs.data() + 1, result.runs.size())});
  if (charted.run->steps > 1)
    badges.push_back({with_unit(static_cast<double>(charted.run->steps), "steps")});
  return badges;
}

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

std::vector<ChartedRun> runs_to_chart(const Results& results, const Comparison* comparison,
                                      const Results* base) {
  const Ranking ranking = rank_cases(results, Parameters(results.cases));
  auto compared_cases = cases_by_id(comparison);
  auto base_cases = cases_by_id(base);
  std::vector<ChartedRun> all;
  for (const Ranking::Row& row : ranking.rows) {
    const bool has_started = std::ranges::any_of(row.result->runs, [](const RunResult& run) {
      return run.status != Status::pending && run.status != Status::skipped;
    });
    if (!has_started) continue;
    ChartedRun charted{row.result, compared_cases[row.result->id]};
    charted.run = representative_run(charted);
    choose_metrics(charted, results, ranking);
    if (charted.compared != nullptr)
      charted.base_run = first_usable_run(base_cases[charted.compared->base_id]);
    all.push_back(std::move(charted));
  }
  std::ranges::stable_sort(all, {}, urgency_of);
  return all;
}

Section curves_section(const Details& details, const Parameters& parameters) {
  const std::vector<ChartedRun>& runs = details.runs;
  Section section{"Curves"};
  if (details.runs_left_out == 0 && runs.size() <= kSeriesColours)
    section.blocks.emplace_back(overlays(runs, parameters));
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const ChartedRun& charted = runs[i];
    const std::size_t open_panels = urgency_of(charted) == Urgency::routine ? 1 : 2;
    section.blocks.emplace_back(Section{.title = parameters.label(*charted.result),
                                        .blocks = {Charts{runs[i].charts}},
                                        .is_folded = i >= open_panels,
                                        .badges = badges_of(charted),
                                        .anchor = panel_anchor(i)});
  }
  if (!runs.empty() && details.runs_left_out > 0)
    section.blocks.push_back(
        left_out_note(details.runs_left_out, "case", "--format series has every curve."));
  if (!details.problem.empty())
    section.blocks.push_back(html_note("Some curves are missing: " + details.problem));
  return section;
}

std::vector<Chart> chart_run(const Results& results, const ChartedRun& run, const Curves& curves,
                             const Curves& base_curves, const std::vector<DeviceSample>& samples) {
  std::vector<Chart> charts;
  for (const std::string& metric : run.metrics) {
    const auto own = curves.find(metric);
    if (own == curves.end() || own->second.values.size() < 2) continue;
    const Curve base =
        base_curves.contains(metric) ? with_steps_of(own->second, base_curves.at(metric)) : Curve();
    const Curve curve = with_steps_of(base, own->second);
    charts.push_back(curve_chart(metric, example_of(results, metric).unit, base, curve));

    // A divergence may be too small to see between the curves, so it gets a chart of its own.
    const MetricChange* change = change_of(run.compared, metric);
    if (change == nullptr || !change->first_difference) continue;
    charts.back().rules.push_back(divergence_rule(*change->first_difference));
    if (!base.values.empty()) charts.push_back(difference_chart(metric, base, curve, *change));
  }
  add_telemetry_charts(samples, charts);
  return charts;
}

}  // namespace runbench::reports
