#include "report/content/documents.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "report/content/changes.hpp"
#include "report/content/failures.hpp"
#include "report/content/wording.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/report.hpp"

namespace runbench::reports {
namespace {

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
  const std::vector<const CaseComparison*> cases = cases_with(group.verdict, comparison);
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
                    .is_verdict = true};
  for (const std::string& metric : compared_metrics(comparison))
    document.introduction.emplace_back(largest_regression(metric, comparison, parameters),
                                       Shown::in_html);
  document.introduction.push_back(html_note(judged));
  document.introduction.emplace_back(
      Tags{parameters.constants()},
      stands_alone && !parameters.varying().empty() ? Shown::everywhere : Shown::in_html);

  std::vector<Section>& sections = document.sections;
  for (const VerdictGroup& group : kVerdictGroups)
    sections.push_back(group_section(group, comparison, parameters, failures, stands_alone));
  append(sides, change_overview(comparison, parameters));
  sections.push_back({"Old against new", std::move(sides)});
  sections.push_back(differences_section(comparison));
  sections.push_back(warnings_section({comparison.warnings, kMostWarnings}));
  sections.push_back({.blocks = {{Paragraph{judged}, Shown::in_summary}}});
  return document;
}

}  // namespace runbench::reports
