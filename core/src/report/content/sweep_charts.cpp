#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "formats/text.hpp"
#include "measure/metrics.hpp"
#include "report/content/documents.hpp"
#include "report/content/wording.hpp"

namespace runbench::reports {
namespace {

constexpr std::size_t kMostFacets = 6;
constexpr std::size_t kMostRows = 16;
constexpr std::size_t kMostParameterCharts = 6;
/// With more cases than this, markers have no tooltips, which would be most of the file.
constexpr std::size_t kMostTooltips = 2000;

/// A case that passed, with its figure of the ranking metric.
struct Measured {
  const CaseResult* result;
  double value;
  double half_interval;  ///< It is NaN without repeats.
  std::string tooltip;

  const Value& operator[](const std::string& parameter) const { return result->params[parameter]; }
  Point at(double x) const {
    return {x, value, tooltip, value - half_interval, value + half_interval};
  }
};

/// The values of a parameter. Numbers ascend, and otherwise the best case's value comes first.
struct Levels {
  std::string name;
  std::vector<std::string> texts;
  std::unordered_map<std::string, std::size_t> places;  ///< The index of each text.
  bool is_numeric = true;
  std::string directory;  ///< The prefix that the values share, if they are paths.

  std::string shown(std::size_t index) const {
    return texts[index].empty() ? "(none)" : texts[index].substr(directory.size());
  }
  std::size_t index_of(const Measured& one) const { return places.at(text_of(one[name])); }
};

Levels levels_of(const std::vector<Measured>& cases, const std::string& name) {
  Levels levels{name};
  for (const Measured& one : cases) {
    if (levels.places.try_emplace(text_of(one[name])).second)
      levels.texts.push_back(text_of(one[name]));
    levels.is_numeric &= number_of(one[name]).has_value();
  }
  levels.directory = common_directory(levels.texts);
  if (levels.is_numeric)
    std::ranges::sort(levels.texts, {},
                      [](const std::string& text) { return Value(text).number(); });
  for (std::size_t i = 0; i < levels.texts.size(); ++i) levels.places[levels.texts[i]] = i;
  return levels;
}

Axis parameter_axis(const Levels& levels) {
  Axis axis{levels.name, Axis::Kind::log_if_wide};
  for (std::size_t i = 0; levels.texts.size() <= kMostRows && i < levels.texts.size(); ++i)
    axis.ticks.push_back({Value(levels.texts[i]).number(), levels.texts[i]});
  return axis;
}

/// Returns whether a larger value should give a proportional speed-up.
bool counts_workers(const std::string& parameter) {
  constexpr std::array kEndings{"gpus",  "npus",    "devices",    "nodes",
                                "hosts", "threads", "world_size", "nproc_per_node"};
  return std::ranges::any_of(kEndings, [&](const char* end) { return parameter.ends_with(end); });
}

class SweepCharts {
 public:
  SweepCharts(const Results& results, const Parameters& parameters, const Ranking& ranking)
      : results_(results), metric_(ranking.metric), example_(example_of(results, metric_)) {
    for (const Ranking::Row& row : ranking.rows) {
      if (row.rank == 0) break;
      const double value = *value_of(row.result->metrics, metric_);
      const auto spread = spread_of(*row.result, metric_);
      has_intervals_ |= spread.has_value();
      cases_.push_back(
          {row.result, value, spread ? spread->half_interval() : NAN,
           results.cases.size() > kMostTooltips
               ? ""
               : parameters.label(*row.result) + '\n' + with_unit(value, example_.unit)});
    }
    for (const std::string& name : parameters.in_labels) {
      if (Levels levels = levels_of(cases_, name); levels.texts.size() > 1)
        parameters_.push_back(std::move(levels));
    }
    std::ranges::stable_sort(parameters_, std::greater(),
                             [](const Levels& levels) { return levels.texts.size(); });
  }

  Blocks blocks() && {
    if (parameters_.empty()) return {};
    if (!add_facets()) {
      for (std::size_t i = 0; i < std::min(parameters_.size(), kMostParameterCharts); ++i)
        charts_.items.push_back(by_one_parameter(parameters_[i]));
    }
    for (const Levels& levels : parameters_) add_scaling(levels);
    add_memory();
    return {std::move(charts_),
            html_note(std::string("Each marker is a case that passed. ") +
                      (has_intervals_ ? "Error bars show the 95% confidence interval of its mean."
                                      : "Use --repeat to get confidence intervals."))};
  }

 private:
  Names names_besides(const std::string& name) const {
    Names names;
    for (const Levels& levels : parameters_) {
      if (levels.name != name) names.push_back(levels.name);
    }
    return names;
  }

  /// Returns a parameter other than `axis` that has few enough values to colour by, or null.
  const Levels* coloured_besides(const std::string& axis) const {
    const auto found = std::ranges::find_if(parameters_, [&](const Levels& levels) {
      return levels.name != axis && levels.texts.size() <= kSeriesColours;
    });
    return found == parameters_.end() ? nullptr : &*found;
  }

  /// Gathers points into traces: one for each value of `coloured`, split further by a key.
  class Traces {
   public:
    Traces(const Levels* coloured, Trace::Style style) : coloured_(coloured), style_(style) {}

    void add(const Measured& one, Point point, const std::string& key = {}) {
      const std::size_t level = coloured_ != nullptr ? coloured_->index_of(one) : 0;
      Trace& trace = traces_[{level, key}];
      if (trace.points.empty()) {
        trace = {coloured_ != nullptr ? coloured_->shown(level) : "", colour_at(level), style_};
      }
      trace.points.push_back(std::move(point));
    }

    /// Returns the chart with these traces on top of its own.
    Chart drawn_on(Chart chart) {
      if (coloured_ != nullptr) chart.legend_title = coloured_->name;
      for (auto& [key, trace] : traces_) {
        std::ranges::stable_sort(trace.points, {}, &Point::x);
        chart.traces.push_back(std::move(trace));
      }
      return chart;
    }

   private:
    const Levels* coloured_;
    Trace::Style style_;
    std::map<std::pair<std::size_t, std::string>, Trace> traces_;
  };

  Axis value_axis() const { return {example_.unit, Axis::Kind::from_zero}; }

  /// Adds lines along a numeric parameter, in one chart for each combination of the others. Returns
  /// false if there is no such parameter, or if that would take too many charts.
  bool add_facets() {
    const auto numeric = std::ranges::find_if(parameters_, &Levels::is_numeric);
    if (numeric == parameters_.end()) return false;
    const Levels& along = *numeric;
    const Levels* coloured = coloured_besides(along.name);
    const Names rest =
        without(names_besides(along.name), {coloured != nullptr ? coloured->name : ""});
    std::map<std::string, Traces> by_facet;
    for (const Measured& one : cases_) {
      by_facet
          .try_emplace(assignments(one.result->params, rest), coloured,
                       Trace::Style::line_and_markers)
          .first->second.add(one, one.at(one[along.name].number()));
    }
    if (by_facet.size() > kMostFacets) return false;

    Extent shared;
    for (const Measured& one : cases_) {
      shared.include(one.value);
      shared.include(one.value + std::min(one.half_interval, std::abs(one.value) / 4));
    }
    for (auto& [facet, traces] : by_facet) {
      Chart chart{fmt::format("{} by {}", metric_, along.name), facet, parameter_axis(along),
                  value_axis()};
      chart.y.at_least = shared;
      charts_.items.push_back(traces.drawn_on(std::move(chart)));
    }
    return true;
  }

  /// Places every case at its value of one parameter, whatever its other parameters are.
  Chart by_one_parameter(const Levels& levels) const {
    Chart chart{fmt::format("{} by {}", metric_, levels.name)};
    const Levels* coloured = coloured_besides(levels.name);
    Traces traces(coloured, Trace::Style::markers);
    if (levels.is_numeric && levels.texts.size() > kMostRows) {
      chart.x = parameter_axis(levels);
      chart.y = value_axis();
      for (const Measured& one : cases_) traces.add(one, one.at(one[levels.name].number()));
    } else {
      chart.x = {example_.unit.empty() ? metric_ : example_.unit, Axis::Kind::log_if_wide};
      chart.y.kind = Axis::Kind::categories;
      for (std::size_t i = 0; i < std::min(levels.texts.size(), kMostRows); ++i) {
        chart.y.ticks.push_back({static_cast<double>(i), levels.shown(i)});
      }
      if (levels.texts.size() > kMostRows)
        chart.note = fmt::format("the best {} of {} values", kMostRows, levels.texts.size());
      for (const Measured& one : cases_) {
        if (levels.index_of(one) >= kMostRows) continue;
        Point point = one.at(static_cast<double>(levels.index_of(one)) + offset_of(one, coloured));
        std::swap(point.x, point.y);
        traces.add(one, std::move(point));
      }
    }
    return traces.drawn_on(std::move(chart));
  }

  /// Shifts the colours of a row slightly apart, so that markers do not hide each other.
  static double offset_of(const Measured& one, const Levels* coloured) {
    if (coloured == nullptr) return 0;
    return 0.6 * (static_cast<double>(coloured->index_of(one)) /
                      static_cast<double>(coloured->texts.size() - 1) -
                  0.5);
  }

  bool should_scale_with(const Levels& levels) const {
    const bool is_declared = std::ranges::any_of(results_.ratios, [&](const Ratio& ratio) {
      return ratio.per_unit && ratio.axis == levels.name && ratio.metric == metric_;
    });
    return levels.is_numeric && Value(levels.texts.front()).number() > 0 &&
           example_.better == Better::higher && (is_declared || counts_workers(levels.name));
  }

  /// Charts the speed-up of each case over the same case with the fewest workers.
  void add_scaling(const Levels& levels) {
    if (!should_scale_with(levels)) return;
    const double fewest = Value(levels.texts.front()).number();
    const double most = Value(levels.texts.back()).number();
    const bool is_per_device =
        formats::split(example_.unit, "/").size() > 2 && !levels.name.ends_with("threads");
    const Names others = names_besides(levels.name);
    std::map<std::string, std::vector<const Measured*>> peers;
    for (const Measured& one : cases_)
      peers[assignments(one.result->params, others)].push_back(&one);

    Traces traces(coloured_besides(levels.name), Trace::Style::line_and_markers);
    for (const auto& [key, group] : peers) {
      const auto reference = std::ranges::find_if(
          group, [&](const Measured* one) { return levels.index_of(*one) == 0; });
      if (group.size() < 2 || reference == group.end()) continue;
      for (const Measured* one : group) {
        const double workers = (*one)[levels.name].number();
        const double ideal = workers / fewest;
        const double speedup = one->value / (*reference)->value * (is_per_device ? ideal : 1);
        const std::string tooltip = fmt::format("{}\n{:.2f}x, {:.0f}% of the ideal", one->tooltip,
                                                speedup, 100 * speedup / ideal);
        traces.add(*one, {workers, speedup, one->tooltip.empty() ? "" : tooltip}, key);
      }
    }
    Chart chart{
        "Scaling with " + levels.name,
        "",
        {levels.name, Axis::Kind::linear, parameter_axis(levels).ticks},
        {fmt::format("speed-up over {}={}", levels.name, levels.texts.front()),
         Axis::Kind::from_zero},
        {{"ideal", Colour::grey, Trace::Style::dashed, {{fewest, 1}, {most, most / fewest}}}}};
    chart = traces.drawn_on(std::move(chart));
    if (chart.traces.size() > 1) charts_.items.push_back(std::move(chart));
  }

  std::string memory_metric() const {
    if (example_of(results_, measure::kPeakMemory).value) return measure::kPeakMemory;
    Names columns = results_.columns;
    std::stable_partition(columns.begin(), columns.end(), [](const std::string& name) {
      return name.find("peak") != std::string::npos;
    });
    const auto found = std::ranges::find_if(columns, [&](const std::string& name) {
      const std::string unit = example_of(results_, name).unit;
      return unit == "GiB" || unit == "MiB" || unit == "bytes";
    });
    return found == columns.end() ? "" : *found;
  }

  /// The Pareto frontier joins the cases that no other case beats in both speed and memory.
  void add_memory() {
    const std::string memory = memory_metric();
    if (memory.empty() || memory == metric_) return;
    Trace frontier{"best result for the memory used", Colour::grey, Trace::Style::dashed};
    Traces traces(coloured_besides(""), Trace::Style::markers);
    const Figure example = example_of(results_, memory);
    const auto [unit, scale] = display_unit(example.unit, example.value.value_or(0));
    for (const Measured& one : cases_) {
      const double used = passing_value(*one.result, memory).value_or(NAN) * scale;
      if (std::isnan(used)) continue;
      if (frontier.points.empty() || used < frontier.points.back().x)
        frontier.points.push_back({used, one.value});
      Point point = one.at(used);
      if (!point.tooltip.empty()) point.tooltip += ", " + with_unit(used, unit);
      traces.add(one, std::move(point));
    }
    if (frontier.points.empty()) return;
    if (frontier.points.size() == 1) frontier.points.clear();
    Chart chart{fmt::format("{} against {}", metric_, memory),
                "",
                {join_nonempty({memory, unit}, ", in "), Axis::Kind::from_zero},
                value_axis(),
                {std::move(frontier)}};
    charts_.items.push_back(traces.drawn_on(std::move(chart)));
  }

  const Results& results_;
  std::string metric_;
  Figure example_;
  std::vector<Measured> cases_;     ///< The best case comes first.
  std::vector<Levels> parameters_;  ///< The varying parameters, with most values first.
  bool has_intervals_ = false;
  Charts charts_;
};

}  // namespace

Blocks sweep_charts(const Results& results, const Parameters& parameters, const Ranking& ranking) {
  return SweepCharts(results, parameters, ranking).blocks();
}

}  // namespace runbench::reports
