#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "report/html/chart.hpp"
#include "report/html/page.hpp"
#include "report/html/sections.hpp"
#include "report/overview.hpp"
#include "report/phrases.hpp"
#include "report/verdict_text.hpp"

namespace runbench::reports {
namespace {

/// Up to this many cases, a chart gives each a row with its name.
constexpr std::size_t kMostNamedCases = 12;

using Judged = std::vector<const CaseComparison*>;

std::optional<MetricChange> change_in(const CaseComparison& judged, const std::string& metric) {
  const auto found = judged.metrics.find(metric);
  return found == judged.metrics.end() ? std::nullopt : std::optional(in_handy_unit(found->second));
}

std::string old_and_new(const MetricChange& change) {
  if (!change.candidate)
    return (change.base ? with_unit(*change.base, change.unit) : "nothing") + " → nothing";
  return figure_or("nothing", change.base) + " → " + with_unit(*change.candidate, change.unit);
}

DataTable::Cell change_cell(const CaseComparison& judged, const std::string& metric) {
  const std::optional<MetricChange> change = change_in(judged, metric);
  if (!change) return {};
  const bool is_judged = change->verdict != Verdict::unchecked;
  const bool stands_out = is_judged && change->verdict != Verdict::same;
  const std::string moved = change->first_difference
                                ? fmt::format("from step {}", change->first_difference->step)
                                : change_text(*change);
  const std::string word =
      stands_out || (!is_judged && change->change) ? words_for(change->verdict) : "";
  const bool has_both = change->base && change->candidate;
  const std::string caveat = has_both ? caveat_text(*change) : "";
  return {markup(R"(<span title="{}">{}</span><small>{}</small>{})", basis_text(*change),
                 joined_unless_empty({word, moved}, " "),
                 joined_unless_empty({old_and_new(*change), runs_text(*change)}, ", "),
                 caveat.empty() ? Markup() : markup(R"(<small class="caveat">{}</small>)", caveat)),
          change->change && std::isfinite(*change->change) ? change->change : std::nullopt,
          stands_out ? tone_of(change->verdict) : Tone::neutral};
}

/// The margin of the metric's gate, if it is the same in every case.
std::optional<double> common_margin(const Judged& cases, const std::string& metric) {
  Extent margins;
  for (const CaseComparison* judged : cases) {
    if (judged->metrics.contains(metric)) margins.include(judged->metrics.at(metric).margin);
  }
  return margins.low == margins.high ? std::optional(margins.low) : std::nullopt;
}

std::string margin_words(const std::optional<double>& margin) {
  return margin ? fmt::format("margin {:.4g}%", *margin * 100) : "";
}

Markup change_table(const Judged& cases, const Names& metrics, const Parameters& parameters) {
  DataTable table;
  table.add_column("verdict", "", false);
  const Names& names = parameters.telling();
  for (const std::string& name : names) table.add_column(name, "", false);
  for (const std::string& metric : metrics)
    table.add_column(metric, margin_words(common_margin(cases, metric)), true);

  for (const CaseComparison* judged : cases) {
    const auto urgency =
        std::ranges::find(kVerdictGroups, judged->verdict, &VerdictGroup::verdict) -
        kVerdictGroups.begin();
    std::vector<DataTable::Cell> cells{
        {badge(tone_of(judged->verdict), words_for(judged->verdict)), urgency}};
    for (const std::string& name : names)
      cells.push_back({Markup::text(text_of(judged->params[name]))});
    for (const std::string& metric : metrics) cells.push_back(change_cell(*judged, metric));
    table.add_row(cells);
  }
  return table.html();
}

/// With few cases, the change of each in a row of its own. With many, the change against the base.
Markup change_chart(const Judged& cases, const std::string& metric, const Parameters& parameters,
                    bool is_wide) {
  constexpr std::array kVerdicts{Verdict::better, Verdict::same, Verdict::worse, Verdict::unsure,
                                 Verdict::unchecked};
  constexpr std::array kInks{Ink::blue, Ink::grey, Ink::red, Ink::orange, Ink::slate};
  const bool has_names = cases.size() <= kMostNamedCases;
  Chart chart{.title = metric, .is_wide = is_wide};
  for (std::size_t i = 0; i < kVerdicts.size(); ++i)
    chart.traces.push_back({words_for(kVerdicts.at(i)), kInks.at(i)});

  Axis across{.kind = has_names ? Axis::Kind::categories : Axis::Kind::log_if_wide};
  bool has_points = false;
  for (const CaseComparison* judged : cases) {
    const std::optional<MetricChange> change = change_in(*judged, metric);
    if (!change || !change->change || !change->base || change->first_difference) continue;
    const auto trace = std::ranges::find(kVerdicts, change->verdict);
    if (trace == kVerdicts.end()) continue;
    const std::string label = parameters.label(*judged);
    Point point{*change->base, 100 * *change->change,
                fmt::format("{}\n{}: {}", label, old_and_new(*change), change_text(*change))};
    if (change->interval) {
      point.low = 100 * change->interval->front();
      point.high = 100 * change->interval->back();
    }
    if (has_names) {
      point.x = std::exchange(point.y, static_cast<double>(across.ticks.size()));
      across.ticks.push_back({point.y, label});
    } else {
      across.title = joined_unless_empty({"the base", change->unit}, ", in ");
    }
    chart.traces[trace - kVerdicts.begin()].points.push_back(std::move(point));
    has_points = true;
  }
  if (!has_points) return {};

  const Axis percent{"change", Axis::Kind::percent};
  chart.x = has_names ? percent : across;
  chart.y = has_names ? across : percent;
  if (const auto margin = common_margin(cases, metric); margin > 0) {
    (has_names ? chart.x_bands : chart.y_bands).push_back({-100 * *margin, 100 * *margin});
    chart.note = margin_words(margin) + " shaded";
  }
  return figure(chart);
}

}  // namespace

Markup changes_section(const Comparison& comparison) {
  const Parameters parameters(comparison.cases);
  const Judged cases = by_urgency(comparison);
  Names metrics = compared_metrics(comparison);
  // What moved comes first, since a wide table scrolls.
  std::stable_partition(metrics.begin(), metrics.end(), [&](const std::string& metric) {
    return std::ranges::any_of(cases, [&](const CaseComparison* judged) {
      return std::ranges::count(notable_metrics(comparison, *judged), metric) > 0;
    });
  });
  const bool fills_its_rows = metrics.size() % 3 == 0;
  Markup figures;
  for (std::size_t i = 0; cases.size() > 1 && i < metrics.size(); ++i)
    figures += change_chart(cases, metrics[i], parameters, i == 0 && !fills_its_rows);

  const bool has_intervals = std::ranges::any_of(cases, [](const CaseComparison* judged) {
    return std::ranges::any_of(judged->metrics,
                               [](const auto& entry) { return entry.second.interval.has_value(); });
  });
  return change_table(cases, metrics, parameters) +
         remark(has_intervals ? "Brackets and bars are 95% confidence intervals of the change."
                              : "") +
         chart_grid(figures);
}

}  // namespace runbench::reports
