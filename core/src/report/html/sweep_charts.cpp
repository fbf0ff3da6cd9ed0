#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "formats/text.hpp"
#include "measure/metrics.hpp"
#include "report/html/chart.hpp"
#include "report/html/page.hpp"
#include "report/html/sections.hpp"
#include "report/overview.hpp"
#include "report/phrases.hpp"

namespace runbench::reports {
namespace {

constexpr std::size_t kMostFacets = 6;
constexpr std::size_t kMostRows = 16;
constexpr std::size_t kMostParameterCharts = 6;
/// Beyond this many cases, marks have no tips, which would be most of the file.
constexpr std::size_t kMostTips = 2000;

/// A case that passed, with its figure of the ranking metric.
struct Measured {
  const CaseResult* result;
  double value;
  double half_interval;  ///< NaN without repeats.
  std::string tip;

  const Value& operator[](const std::string& parameter) const { return result->params[parameter]; }
  Point at(double x) const { return {x, value, tip, value - half_interval, value + half_interval}; }
};

/// The values that a parameter takes: ascending if they are numbers, else the best case's first.
struct Levels {
  std::string name;
  std::vector<std::string> texts;
  std::unordered_map<std::string, std::size_t> places;  ///< Of each of the texts.
  bool is_numeric = true;
  std::string folder;  ///< What they all start with, if they are paths.

  std::string shown(std::size_t index) const {
    return texts[index].empty() ? "(none)" : texts[index].substr(folder.size());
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
  levels.folder = common_folder(levels.texts);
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

/// Whether more of it should give a proportional speed-up.
bool counts_workers(const std::string& parameter) {
  constexpr std::array kEndings{"gpus",  "npus",    "devices",    "nodes",
                                "hosts", "threads", "world_size", "nproc_per_node"};
  return std::ranges::any_of(kEndings, [&](const char* end) { return parameter.ends_with(end); });
}

class SweepCharts {
 public:
  SweepCharts(const Results& results, const CaseTable& table)
      : results_(results), metric_(table.ranking.metric), example_(example_of(results, metric_)) {
    for (const Ranking::Row& row : table.ranking.rows) {
      if (row.rank == 0) break;
      const double value = *value_of(row.result->metrics, metric_);
      const auto spread = spread_of(*row.result, metric_);
      has_intervals_ |= spread.has_value();
      cases_.push_back(
          {row.result, value, spread ? spread->half_interval() : NAN,
           results.cases.size() > kMostTips
               ? ""
               : table.parameters.label(*row.result) + '\n' + with_unit(value, example_.unit)});
    }
    for (const std::string& name : table.parameters.telling()) {
      if (Levels levels = levels_of(cases_, name); levels.texts.size() > 1)
        parameters_.push_back(std::move(levels));
    }
    std::ranges::stable_sort(parameters_, std::greater(),
                             [](const Levels& levels) { return levels.texts.size(); });
  }

  Markup html() const {
    if (parameters_.empty()) return {};
    Markup figures = facets();
    const bool is_faceted = !figures.empty();
    for (std::size_t i = 0; !is_faceted && i < std::min(parameters_.size(), kMostParameterCharts);
         ++i)
      figures += figure(by_one_parameter(parameters_[i]));
    for (const Levels& levels : parameters_) figures += scaling(levels);
    return chart_grid(figures + against_memory()) +
           remark(has_intervals_ ? "Each mark is a case that passed. Bars are 95% confidence "
                                   "intervals of the mean of its runs."
                                 : "Each mark is a case that passed. With single runs there are "
                                   "no intervals; --repeat gives them.");
  }

 private:
  Names names_besides(const std::string& name) const {
    Names names;
    for (const Levels& levels : parameters_) {
      if (levels.name != name) names.push_back(levels.name);
    }
    return names;
  }

  /// The parameter that the inks stand for in a chart along `axis`, if one has few enough values.
  const Levels* inked_besides(const std::string& axis) const {
    const auto found = std::ranges::find_if(parameters_, [&](const Levels& levels) {
      return levels.name != axis && levels.texts.size() <= kSeriesInks;
    });
    return found == parameters_.end() ? nullptr : &*found;
  }

  /// Gathers points into traces: one for each value of `inked`, split further by a key.
  class Traces {
   public:
    Traces(const Levels* inked, Trace::Style style) : inked_(inked), style_(style) {}

    void add(const Measured& one, Point point, const std::string& key = {}) {
      const std::size_t level = inked_ != nullptr ? inked_->index_of(one) : 0;
      Trace& trace = traces_[{level, key}];
      if (trace.points.empty()) {
        trace = {inked_ != nullptr ? inked_->shown(level) : "", ink_at(level), style_};
      }
      trace.points.push_back(std::move(point));
    }

    void append_to(Chart& chart) && {
      if (inked_ != nullptr) chart.legend_title = inked_->name;
      for (auto& [key, trace] : traces_) {
        std::ranges::stable_sort(trace.points, {}, &Point::x);
        chart.traces.push_back(std::move(trace));
      }
    }

   private:
    const Levels* inked_;
    Trace::Style style_;
    std::map<std::pair<std::size_t, std::string>, Trace> traces_;
  };

  Axis value_axis() const { return {example_.unit, Axis::Kind::from_zero}; }

  /// Lines along a numeric parameter, in a chart for each combination of the others. Nothing if
  /// that takes too many charts.
  Markup facets() const {
    const auto numeric = std::ranges::find_if(parameters_, &Levels::is_numeric);
    if (numeric == parameters_.end()) return {};
    const Levels& along = *numeric;
    const Levels* inked = inked_besides(along.name);
    const Names rest = without(names_besides(along.name), {inked != nullptr ? inked->name : ""});
    std::map<std::string, Traces> by_facet;
    for (const Measured& one : cases_) {
      by_facet.try_emplace(assignments(one.result->params, rest), inked, Trace::Style::joined_marks)
          .first->second.add(one, one.at(one[along.name].number()));
    }
    if (by_facet.size() > kMostFacets) return {};

    Extent shared;
    for (const Measured& one : cases_) {
      shared.include(one.value);
      shared.include(one.value + std::min(one.half_interval, std::abs(one.value) / 4));
    }
    Markup figures;
    for (auto& [facet, traces] : by_facet) {
      Chart chart{fmt::format("{} by {}", metric_, along.name), facet, parameter_axis(along),
                  value_axis()};
      chart.y.at_least = shared;
      std::move(traces).append_to(chart);
      figures += figure(chart);
    }
    return figures;
  }

  /// Every case at its value of the parameter, whatever its others.
  Chart by_one_parameter(const Levels& levels) const {
    Chart chart{fmt::format("{} by {}", metric_, levels.name)};
    const Levels* inked = inked_besides(levels.name);
    Traces traces(inked, Trace::Style::marks);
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
        Point point = one.at(static_cast<double>(levels.index_of(one)) + offset_of(one, inked));
        std::swap(point.x, point.y);
        traces.add(one, std::move(point));
      }
    }
    std::move(traces).append_to(chart);
    return chart;
  }

  /// Sets the inks of a row a little apart, so that one does not hide another.
  static double offset_of(const Measured& one, const Levels* inked) {
    if (inked == nullptr) return 0;
    return 0.6 * (static_cast<double>(inked->index_of(one)) /
                      static_cast<double>(inked->texts.size() - 1) -
                  0.5);
  }

  bool should_scale_with(const Levels& levels) const {
    const bool is_declared = std::ranges::any_of(results_.ratios, [&](const Ratio& ratio) {
      return ratio.per_unit && ratio.axis == levels.name && ratio.metric == metric_;
    });
    return levels.is_numeric && Value(levels.texts.front()).number() > 0 &&
           example_.better == Better::higher && (is_declared || counts_workers(levels.name));
  }

  /// Each case over the one that differs only in having the fewest workers.
  Markup scaling(const Levels& levels) const {
    if (!should_scale_with(levels)) return {};
    const double fewest = Value(levels.texts.front()).number();
    const double most = Value(levels.texts.back()).number();
    const bool is_per_device =
        formats::split(example_.unit, "/").size() > 2 && !levels.name.ends_with("threads");
    const Names others = names_besides(levels.name);
    std::map<std::string, std::vector<const Measured*>> peers;
    for (const Measured& one : cases_)
      peers[assignments(one.result->params, others)].push_back(&one);

    Traces traces(inked_besides(levels.name), Trace::Style::joined_marks);
    for (const auto& [key, group] : peers) {
      const auto reference = std::ranges::find_if(
          group, [&](const Measured* one) { return levels.index_of(*one) == 0; });
      if (group.size() < 2 || reference == group.end()) continue;
      for (const Measured* one : group) {
        const double workers = (*one)[levels.name].number();
        const double ideal = workers / fewest;
        const double speedup = one->value / (*reference)->value * (is_per_device ? ideal : 1);
        const std::string tip = fmt::format("{}\n{:.2f}x, {:.0f}% of the ideal", one->tip, speedup,
                                            100 * speedup / ideal);
        traces.add(*one, {workers, speedup, one->tip.empty() ? "" : tip}, key);
      }
    }
    Chart chart{"Scaling with " + levels.name,
                "",
                {levels.name, Axis::Kind::linear, parameter_axis(levels).ticks},
                {fmt::format("speed-up over {}={}", levels.name, levels.texts.front()),
                 Axis::Kind::from_zero},
                {{"ideal", Ink::grey, Trace::Style::dashed, {{fewest, 1}, {most, most / fewest}}}}};
    std::move(traces).append_to(chart);
    return chart.traces.size() > 1 ? figure(chart) : Markup();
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

  /// The frontier joins the cases that no other beats on both counts.
  Markup against_memory() const {
    const std::string memory = memory_metric();
    if (memory.empty() || memory == metric_) return {};
    Trace frontier{"best for the memory", Ink::grey, Trace::Style::dashed};
    Traces traces(inked_besides(""), Trace::Style::marks);
    const Figure example = example_of(results_, memory);
    const auto [unit, scale] = handy_unit(example.unit, example.value.value_or(0));
    for (const Measured& one : cases_) {
      const double used = passing_value(*one.result, memory).value_or(NAN) * scale;
      if (std::isnan(used)) continue;
      if (frontier.points.empty() || used < frontier.points.back().x)
        frontier.points.push_back({used, one.value});
      Point point = one.at(used);
      if (!point.tip.empty()) point.tip += ", " + with_unit(used, unit);
      traces.add(one, std::move(point));
    }
    if (frontier.points.empty()) return {};
    if (frontier.points.size() == 1) frontier.points.clear();
    Chart chart{fmt::format("{} against {}", metric_, memory),
                "",
                {joined_unless_empty({memory, unit}, ", in "), Axis::Kind::from_zero},
                value_axis(),
                {std::move(frontier)}};
    std::move(traces).append_to(chart);
    return figure(chart);
  }

  const Results& results_;
  std::string metric_;
  Figure example_;
  std::vector<Measured> cases_;     ///< Best first.
  std::vector<Levels> parameters_;  ///< Those that vary among them, most values first.
  bool has_intervals_ = false;
};

}  // namespace

Markup sweep_charts(const Results& results, const CaseTable& table) {
  return SweepCharts(results, table).html();
}

}  // namespace runbench::reports
