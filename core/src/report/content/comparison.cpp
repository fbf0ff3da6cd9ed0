// The verdict of a comparison, with the cases and metrics that explain it.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "report/content/changes.hpp"
#include "report/content/documents.hpp"
#include "report/content/findings.hpp"
#include "report/content/why.hpp"
#include "report/content/wording.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/report.hpp"

namespace runbench::reports {
namespace {

using ComparedCases = std::vector<const CaseComparison*>;

std::string old_and_new(const MetricChange& stored) {
  const MetricChange change = in_display_unit(stored);
  const auto shown = [](const std::optional<double>& value, const std::string& unit) {
    return value ? with_unit(*value, unit) : "nothing";
  };
  return shown(change.base, change.candidate ? "" : change.unit) + " → " +
         shown(change.candidate, change.unit);
}

/// Returns the margin of the metric's gate, if it is the same in every case.
std::optional<double> common_margin(const ComparedCases& cases, const std::string& metric) {
  Extent margins;
  for (const CaseComparison* compared : cases) {
    if (compared->metrics.contains(metric)) margins.include(compared->metrics.at(metric).margin);
  }
  return margins.low == margins.high ? std::optional(margins.low) : std::nullopt;
}

/// The cell states the margin unless the column's `subtitle` does.
Cell overview_cell(const MetricChange& change, const std::string& subtitle) {
  const bool is_judged = change.verdict != Verdict::unchecked;
  const bool stands_out = is_judged && change.verdict != Verdict::same;
  const bool names_verdict = stands_out || (!is_judged && change.change);
  std::string basis = basis_text(change);
  if (!subtitle.empty()) basis.erase(0, subtitle.size() + 2);
  Cell cell{
      join_nonempty({names_verdict ? words_for(change.verdict) : "", change_text(change)}, ", "),
      change.change && std::isfinite(*change.change) ? change.change : std::nullopt,
      stands_out ? tone_of(change.verdict) : Tone::neutral,
      {join_nonempty({old_and_new(change), basis}, ", ")}};
  if (const std::string caveat = caveat_text(change);
      change.base && change.candidate && !caveat.empty())
    cell.notes.push_back(caveat);
  return cell;
}

Table overview_table(const ComparedCases& cases, const Names& metrics,
                     const Parameters& parameters) {
  Table table{{{"verdict", Column::Kind::status}}};
  for (const std::string& name : parameters.in_labels) table.columns.push_back({name});
  for (const std::string& metric : metrics) {
    const auto margin = common_margin(cases, metric);
    table.columns.push_back({metric, Column::Kind::number, margin ? margin_text(*margin) : ""});
  }
  for (const CaseComparison* compared : cases) {
    const auto urgency =
        std::ranges::find(kVerdictGroups, compared->verdict, &VerdictGroup::verdict) -
        kVerdictGroups.begin();
    std::vector<Cell> cells{{words_for(compared->verdict), urgency, tone_of(compared->verdict)}};
    for (const std::string& name : parameters.in_labels)
      cells.push_back({text_of(compared->params[name])});
    for (const std::string& metric : metrics) {
      Column& column = table.columns[cells.size()];
      const MetricChange* change = change_of(compared, metric);
      cells.push_back(change ? overview_cell(*change, column.subtitle) : Cell());
      if (change && change->interval)
        column.legend = "Brackets and error bars show the 95% confidence interval of a change.";
    }
    table.rows.push_back({std::move(cells)});
  }
  return table;
}

/// With few cases, each has a row with its name. With many, the x axis is the base value.
std::optional<Chart> change_chart(const ComparedCases& cases, const std::string& metric,
                                  const Parameters& parameters) {
  constexpr std::array kVerdicts{Verdict::better, Verdict::same, Verdict::worse, Verdict::unsure,
                                 Verdict::unchecked};
  constexpr std::array kColours{Colour::blue, Colour::grey, Colour::red, Colour::orange,
                                Colour::slate};
  constexpr std::size_t kMostNamedCases = 12;
  const bool has_names = cases.size() <= kMostNamedCases;
  Chart chart{metric};
  for (std::size_t i = 0; i < kVerdicts.size(); ++i)
    chart.traces.push_back({words_for(kVerdicts.at(i)), kColours.at(i)});

  Axis across{.kind = has_names ? Axis::Kind::categories : Axis::Kind::log_if_wide};
  bool has_points = false;
  for (const CaseComparison* compared : cases) {
    const MetricChange* change = change_of(compared, metric);
    if (!change || !change->change || !change->base || change->first_difference) continue;
    const auto trace = std::ranges::find(kVerdicts, change->verdict);
    if (trace == kVerdicts.end()) continue;
    const std::string label = parameters.label(*compared);
    const MetricChange shown = in_display_unit(*change);
    Point point{shown.base.value_or(0), 100 * *change->change,
                fmt::format("{}\n{}: {}", label, old_and_new(*change), change_text(*change))};
    if (change->interval) {
      point.low = 100 * change->interval->front();
      point.high = 100 * change->interval->back();
    }
    if (has_names) {
      point.x = std::exchange(point.y, static_cast<double>(across.ticks.size()));
      across.ticks.push_back({point.y, label});
    } else {
      across.title = join_nonempty({"the base", shown.unit}, ", in ");
    }
    chart.traces[trace - kVerdicts.begin()].points.push_back(std::move(point));
    has_points = true;
  }
  if (!has_points) return std::nullopt;

  const Axis percent{"change", Axis::Kind::percent};
  chart.x = has_names ? percent : across;
  chart.y = has_names ? across : percent;
  if (const auto margin = common_margin(cases, metric); margin && *margin > 0) {
    (has_names ? chart.x_bands : chart.y_bands).push_back({-100 * *margin, 100 * *margin});
    chart.note = "shaded: " + margin_text(*margin);
  }
  return chart;
}

/// Returns HTML's table of every case and metric, and a chart of each metric's changes.
Blocks change_overview(const Comparison& comparison, const Parameters& parameters) {
  ComparedCases cases;
  for (const VerdictGroup& group : kVerdictGroups)
    append(cases, cases_with(group.verdict, comparison));
  // The metrics that changed come first, because a wide table scrolls.
  Names notable;
  for (const CaseComparison* compared : cases) {
    for (const std::string& name : notable_metrics(comparison, *compared)) add_once(notable, name);
  }
  Names metrics = compared_metrics(comparison);
  std::ranges::stable_sort(
      metrics, {}, [&](const std::string& name) { return std::ranges::count(notable, name) == 0; });

  Charts charts;
  for (std::size_t i = 0; cases.size() > 1 && i < metrics.size(); ++i) {
    if (auto chart = change_chart(cases, metrics[i], parameters))
      charts.items.push_back(*std::move(chart));
  }
  if (charts.items.size() % 3 != 0) charts.items.front().is_wide = true;  // A row holds three.
  Blocks blocks;
  blocks.emplace_back(overview_table(cases, metrics, parameters), Shown::in_html);
  blocks.emplace_back(std::move(charts));
  return blocks;
}

/// Names the case in which a metric got worse by the most. A curve that diverged counts as most.
Paragraph largest_regression(const std::string& metric, const Comparison& comparison,
                             const Parameters& parameters) {
  std::vector<const CaseComparison*> worse;
  for (const CaseComparison& compared : comparison.cases) {
    const MetricChange* change = change_of(&compared, metric);
    if (change != nullptr && change->verdict == Verdict::worse) worse.push_back(&compared);
  }
  if (worse.empty()) return {};
  const CaseComparison& worst = *std::ranges::max(worse, {}, [&](const CaseComparison* compared) {
    const MetricChange& change = compared->metrics.at(metric);
    return change.first_difference ? HUGE_VAL : std::abs(change.change.value_or(0));
  });
  const MetricChange& change = worst.metrics.at(metric);
  std::vector<std::string> clauses{comparison.cases.size() > 1 ? parameters.label(worst) : ""};
  if (change.first_difference) clauses.push_back(step_text(*change.first_difference));
  if (worse.size() > 1)
    clauses.push_back("it is also worse in " + formats::counted(worse.size() - 1, "other case"));
  return {join_nonempty(clauses, "; "), metric + ' ' + change_text(change)};
}

/// Returns the metrics whose noise is known. If there are few cases, as after an `ab`, the reader
/// wants to know how close these came even where they are the same.
Names metrics_with_noise(const Comparison& comparison, const CaseComparison& compared) {
  constexpr std::size_t kMostCases = 4;
  Names names = comparison.cases.size() <= kMostCases ? compared_metrics(comparison) : Names();
  std::erase_if(names, [&](const std::string& name) {
    return !compared.metrics.contains(name) || !compared.metrics.at(name).noise;
  });
  return names;
}

Section group_section(const VerdictGroup& group, const Comparison& comparison,
                      const Parameters& parameters,
                      const std::map<std::string, FailureReport>& failures, bool stands_alone) {
  ComparedCases cases = cases_with(group.verdict, comparison);
  std::erase_if(cases, [](const CaseComparison* one) { return is_explained_by_shift(*one); });
  const bool is_same = group.verdict == Verdict::same;
  Section section{.title = fmt::format("{} ({})", group.title, cases.size()),
                  .shown = Shown::in_summary};
  Table table = findings_table();
  std::size_t listed = 0;
  for (const CaseComparison* compared : cases) {
    const Names metrics = (is_same ? metrics_with_noise : notable_metrics)(comparison, *compared);
    if (is_same && (metrics.empty() || !stands_alone)) continue;
    std::string label = parameters.label(*compared);
    if (const auto found = failures.find(compared->id); found != failures.end()) {
      const FailureReport& report = found->second;
      label += ": " + detail::name_of(report.failure.kind);
      const bool is_explained = stands_alone && !report.is_known;
      if (is_explained) section.blocks.emplace_back(Section{label, report.details()});
      if (is_explained && metrics.empty()) continue;
    }
    add_findings(table, label, *compared, metrics, ++listed > group.most_in_terminal);
  }
  section.blocks.emplace_back(std::move(table));
  return section;
}

/// Lists the cases' arguments, then the machine and the code, and then packages and variables. The
/// terminal shows a dozen of each kind.
Section differences_section(const Comparison& comparison) {
  constexpr std::size_t kMostOfAKind = 12;
  constexpr std::size_t kWidestValue = 42;
  std::map<std::string, std::pair<const Difference*, std::size_t>> arguments;
  for (const CaseComparison& compared : comparison.cases) {
    for (const Difference& each : compared.differences) {
      const std::string key = each.name + '\n' + each.base.quoted() + each.candidate.quoted();
      ++arguments.try_emplace(key, &each, 0).first->second.second;
    }
  }
  std::array<std::vector<Table::Row>, 3> kinds;
  const auto add = [&](std::size_t kind, const Difference& each, const std::string& cases) {
    kinds.at(kind).push_back(
        {{{each.name}, {side_text(each.base)}, {side_text(each.candidate)}, {cases}},
         kinds.at(kind).size() >= kMostOfAKind});
  };
  for (const auto& [key, found] : arguments)
    add(0, *found.first, formats::counted(found.second, "case"));
  for (const Difference& each : comparison.differences)
    add(each.name.starts_with("python.packages.") || each.name.starts_with("environment.") ? 2 : 1,
        each, "");

  const Column::Kind code = Column::Kind::code;
  Table table{{{.title = "what", .suffix = ":"},
               {.title = "base", .kind = code, .most_width = kWidestValue},
               {.title = "new", .kind = code, .most_width = kWidestValue, .prefix = "-> "},
               {.title = "affects", .prefix = "(", .suffix = ")"}},
              {},
              Table::Layout::sentences};
  for (std::vector<Table::Row>& rows : kinds) append(table.rows, std::move(rows));
  return {.title = "What else changed", .blocks = {std::move(table)}, .is_folded = true};
}

}  // namespace

Document verdict_document(const Comparison& comparison,
                          const std::map<std::string, FailureReport>& failures, bool stands_alone,
                          Blocks sides) {
  constexpr std::array kTones{Tone::good, Tone::bad, Tone::uncertain, Tone::bad};
  const Parameters parameters(comparison.cases);
  const std::string judged = what_was_judged(comparison);
  Document document{.subject = comparison.plugin,
                    .headline = words_for(comparison.verdict),
                    .summary = verdict_counts(comparison),
                    .tone = kTones.at(static_cast<std::size_t>(comparison.verdict)),
                    .is_verdict = true,
                    .introduction = caveats_of_verdict(comparison)};
  for (const std::string& metric : compared_metrics(comparison))
    document.introduction.emplace_back(largest_regression(metric, comparison, parameters),
                                       Shown::in_html);
  append(document.introduction, why_blocks(comparison, parameters));
  document.introduction.push_back(html_note(judged));
  document.introduction.emplace_back(
      Tags{parameters.constants},
      stands_alone && !parameters.varying.empty() ? Shown::everywhere : Shown::in_html);

  std::vector<Section>& sections = document.sections;
  sections.push_back(shifts_section(comparison));
  for (const VerdictGroup& group : kVerdictGroups)
    sections.push_back(group_section(group, comparison, parameters, failures, stands_alone));
  sections.push_back(confirmation_section(comparison));
  append(sides, change_overview(comparison, parameters));
  sections.push_back({"Old against new", std::move(sides)});
  sections.push_back(differences_section(comparison));
  sections.push_back(warnings_section({comparison.warnings, kMostWarnings}));
  sections.push_back({.blocks = {{Paragraph{judged}, Shown::in_summary}}});
  if (stands_alone && comparison.candidate) {
    sections.back().blocks.emplace_back(
        Paragraph{sources_text(*comparison.candidate, comparison.base.get())}, Shown::in_summary);
  }
  return document;
}

}  // namespace runbench::reports
