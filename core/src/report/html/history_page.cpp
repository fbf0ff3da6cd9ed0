// The HTML report on a history.
#include <fmt/format.h>

#include <algorithm>

#include "formats/text.hpp"
#include "formats/units.hpp"
#include "measure/thinning.hpp"
#include "report/html/chart.hpp"
#include "report/html/page.hpp"
#include "report/parameters.hpp"
#include "report/phrases.hpp"
#include "report/reporters.hpp"
#include "report/trends.hpp"
#include "report/verdict_text.hpp"

namespace runbench::reports {
namespace {

constexpr std::size_t kTrendBytes = std::size_t{6} << 20U;
constexpr std::size_t kTrendBuckets = 100;
constexpr std::size_t kDateTicks = 4;
/// A chart spans at least this much either side of the level, so that small noise looks small.
constexpr double kLeastSwing = 0.05;

struct NamedTrend {
  const CaseHistory* owner;
  const Trend* trend;
  std::string label;

  /// Lower comes first.
  int urgency() const {
    if (std::ranges::count(trend->change_points, Verdict::worse, &ChangePoint::verdict) > 0)
      return 0;
    return !trend->change_points.empty() || trend->drift || latest_departure(*trend) ? 1 : 2;
  }
};

std::vector<NamedTrend> trends_by_urgency(const History& history) {
  const Parameters parameters(history.cases);
  std::vector<NamedTrend> all;
  for (const CaseHistory& one : history.cases) {
    for (const Trend& trend : one.trends) all.push_back({&one, &trend, parameters.label(one)});
  }
  std::ranges::stable_sort(all, {}, &NamedTrend::urgency);
  return all;
}

std::string date_of(const HistoryEntry& entry) { return entry.time.substr(0, 10); }
std::string commit_of(const HistoryEntry& entry) { return entry.commit.substr(0, 10); }
std::string step_size(const ChangePoint& point) {
  return point.change ? signed_percent(*point.change) : "";
}

Banner history_banner(const History& history, const std::vector<NamedTrend>& trends) {
  std::size_t worse = 0;
  std::size_t better = 0;
  std::size_t drifting = 0;
  std::size_t departing = 0;
  for (const NamedTrend& named : trends) {
    for (const ChangePoint& point : named.trend->change_points)
      ++(point.verdict == Verdict::worse ? worse : better);
    drifting += named.trend->drift ? 1 : 0;
    departing += latest_departure(*named.trend) ? 1 : 0;
  }
  const auto count = [](std::size_t number, const char* word) {
    return number > 0 ? fmt::format("{} {}", number, word) : "";
  };
  const bool is_flat = worse + better == 0;
  const bool is_too_short = is_flat && std::ranges::all_of(trends, [](const NamedTrend& named) {
                              return named.trend->values.size() < kFewestSteadyEntries;
                            });
  return {worse > 0                                  ? Tone::bad
          : drifting + departing > 0 || is_too_short ? Tone::doubtful
                                                     : Tone::good,
          is_too_short ? "Too few entries"
          : is_flat    ? "No change point"
                       : formats::counted(worse + better, "change point"),
          joined_unless_empty(
              {count(worse, "worse"), count(better, "better"), count(drifting, "drifting"),
               count(departing, "with an unusual latest entry")},
              ", "),
          markup("<p>{} over {} {}</p>", formats::counted(history.cases.size(), "case"),
                 history.entries.size(), history.entries.size() == 1 ? "entry" : "entries")};
}

Markup change_point_table(const History& history, const std::vector<NamedTrend>& trends) {
  DataTable table;
  for (const char* title : {"verdict", "case", "metric"}) table.add_column(title, "", false);
  table.add_column("change", "", true);
  for (const char* title : {"first seen", "commits", "what else changed"})
    table.add_column(title, "", false);
  for (const auto& [owner, trend, label] : trends) {
    for (const ChangePoint& point : trend->change_points) {
      const std::string commits = joined_unless_empty(
          {commit_of(history.entries.at(point.from)), commit_of(history.entries.at(point.to))},
          "..");
      std::vector<std::string> lines;
      for (const Difference& each : point.differences) lines.push_back(OtherChange{each}.text());
      Markup others;
      for (const std::string& line : at_most(6, lines)) others += markup("<small>{}</small>", line);
      table.add_row(
          {{badge(tone_of(point.verdict), words_for(point.verdict))},
           {Markup::text(label)},
           {Markup::text(trend->metric)},
           {markup("{}<small>{} → {}</small>", step_size(point), formats::format_figure(point.base),
                   with_unit(point.candidate, trend->unit)),
            point.change, tone_of(point.verdict)},
           {Markup::text(date_of(history.entries.at(point.after)))},
           {markup("<code>{}</code>", commits)},
           {others}});
    }
  }
  return table.html();
}

DataTable::Cell latest_cell(const Trend& trend) {
  const std::optional<double> off = latest_departure(trend);
  return {markup("{}<small>{}</small>", with_unit(trend.values.back(), trend.unit),
                 off ? signed_percent(*off) + " from its level" : ""),
          trend.values.back(), off ? Tone::doubtful : Tone::neutral};
}

Markup trend_table(const std::vector<NamedTrend>& trends) {
  DataTable table;
  for (const char* title : {"case", "metric"}) table.add_column(title, "", false);
  for (const char* title : {"latest", "noise", "drift", "change points", "failures"})
    table.add_column(title, "", true);
  const auto count = [](std::size_t number) {
    return DataTable::Cell{markup("{}", number), number};
  };
  for (const auto& [owner, trend, label] : trends) {
    table.add_row({{Markup::text(label)},
                   {Markup::text(trend->metric)},
                   latest_cell(*trend),
                   {trend->noise ? markup("{:.1f}%", 100 * *trend->noise) : Markup(), trend->noise},
                   {Markup::text(trend->drift ? signed_percent(*trend->drift) : ""), trend->drift},
                   count(trend->change_points.size()),
                   count(owner->failures.size())});
  }
  return table.html();
}

Axis date_axis(const History& history) {
  Axis axis;
  const std::size_t last = history.entries.size() - 1;
  for (std::size_t i = 0; i < kDateTicks; ++i) {
    const std::size_t entry = i * last / (kDateTicks - 1);
    axis.ticks.push_back({static_cast<double>(entry), date_of(history.entries[entry])});
  }
  return axis;
}

Chart trend_chart(const History& history, const NamedTrend& named) {
  const Trend& trend = *named.trend;
  Trace level{"", Ink::grey, Trace::Style::line};
  for (const std::size_t i : measure::thinned(trend.levels, kTrendBuckets))
    level.points.push_back({static_cast<double>(trend.entries[i]), trend.levels[i]});
  Trace values;
  for (const std::size_t i : measure::thinned(trend.values, kTrendBuckets)) {
    const HistoryEntry& entry = history.entries.at(trend.entries[i]);
    values.points.push_back(
        {static_cast<double>(trend.entries[i]), trend.values[i],
         joined_unless_empty({entry.time, commit_of(entry), with_unit(trend.values[i], trend.unit)},
                             "\n")});
  }
  Chart chart{trend.metric,
              named.label,
              date_axis(history),
              {trend.unit},
              {std::move(level), std::move(values)}};
  for (const double side : {-kLeastSwing, kLeastSwing})
    chart.y.at_least.include(trend.levels.front() * (1 + side));
  for (const ChangePoint& point : trend.change_points) {
    chart.rules.push_back({static_cast<double>(point.before + point.after) / 2,
                           step_size(point) + ' ' + words_for(point.verdict),
                           point.verdict == Verdict::worse ? Ink::red : Ink::blue});
  }
  for (const std::size_t entry : named.owner->failures)
    chart.x_bands.push_back({static_cast<double>(entry) - 0.5, static_cast<double>(entry) + 0.5});
  return chart;
}

Markup trend_charts(const History& history, const std::vector<NamedTrend>& trends) {
  Markup figures;
  std::size_t drawn = 0;
  while (drawn < trends.size() && figures.source().size() < kTrendBytes)
    figures += figure(trend_chart(history, trends[drawn++]));
  if (figures.empty()) return figures;
  return remark(
             "Each mark is an entry, and the line is the fitted level. Entries in which the case "
             "failed are shaded.") +
         chart_grid(figures) +
         remark(drawn < trends.size()
                    ? fmt::format("The other {} are left out to keep this file small; --only "
                                  "chooses cases.",
                                  trends.size() - drawn)
                    : "");
}

}  // namespace

std::string html_history(const History& history) {
  const std::vector<NamedTrend> trends = trends_by_urgency(history);
  const std::string span = history.entries.empty() ? ""
                                                   : date_of(history.entries.front()) + " to " +
                                                         date_of(history.entries.back());
  Page page(history.plugin, {"history", span}, history_banner(history, trends));
  page.add_section("Change points", change_point_table(history, trends));
  page.add_section("Trends", trend_charts(history, trends));
  page.add_section("Cases", trend_table(trends));
  page.add_section("Warnings", bullet_list(history.warnings));
  page.add_section("Next", next_command(history.next));
  return page.text();
}

}  // namespace runbench::reports
