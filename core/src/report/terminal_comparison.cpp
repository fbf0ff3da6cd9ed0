#include "report/terminal_comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "formats/text.hpp"
#include "formats/text_table.hpp"
#include "formats/unicode.hpp"
#include "report/failure_reports.hpp"
#include "report/overview.hpp"
#include "report/phrases.hpp"
#include "report/reporters.hpp"
#include "report/terminal_text.hpp"
#include "report/verdict_text.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace {

constexpr std::size_t kFindingsIndent = 6;

/// A row for each metric, aligned if the rows then fit the width.
std::string metric_rows(const CaseComparison& judged, const Names& metrics, std::size_t indent) {
  std::array<std::vector<std::string>, 5> columns;
  std::string flowing;
  for (const std::string& name : metrics) {
    const MetricChange change = in_handy_unit(judged.metrics.at(name));
    const std::vector<std::string> row{
        name, figure_or("nothing", change.base),
        "-> " + (change.candidate ? with_unit(*change.candidate, change.unit) : "nothing"),
        change_text(change),
        change.verdict == Verdict::unchecked
            ? ""
            : fmt::format("{} ({})", words_for(change.verdict), basis_text(change))};
    for (std::size_t i = 0; i < row.size(); ++i) columns.at(i).push_back(row[i]);
    flowing += paragraph(formats::join(row, " "), indent);
  }
  formats::TextTable table;
  for (auto& cells : columns) table.add_column(formats::TextTable::Align::left, std::move(cells));
  const bool fits = std::ranges::all_of(table.lines(), [&](const std::string& line) {
    return indent + formats::display_width(line) <= kTerminalWidth;
  });
  return fits ? table.text(std::string(indent, ' ')) : flowing;
}

std::string parting_text(const std::string& name, const MetricChange& change, std::size_t indent) {
  if (!change.first_difference) return "";
  return paragraph(fmt::format("{} {} ({})", name,
                               change.verdict == Verdict::unsure ? "may differ" : "differs",
                               basis_text(change)),
                   indent) +
         paragraph("first at " + step_text(*change.first_difference), indent + 2) +
         paragraph(
             "worst at " + step_text(change.worst_difference.value_or(*change.first_difference)),
             indent + 2);
}

std::string group_text(const VerdictGroup& group, std::span<const CaseComparison* const> cases,
                       const Comparison& comparison, const Parameters& parameters,
                       const ComparedFailures& troubles, bool explains_failures) {
  std::string out;
  std::size_t count = 0;
  for (const CaseComparison* each : cases) {
    const CaseComparison& judged = *each;
    if (judged.verdict != group.verdict || ++count > group.most_listed) continue;
    const std::string label = parameters.label(judged);
    const std::optional<FailureReport> trouble = troubles.of(judged, label);
    out += paragraph(trouble ? trouble->title() : label) +
           metric_findings(comparison, judged, kFindingsIndent);
    if (trouble && explains_failures && judged.verdict != Verdict::known_failure)
      out += failure_details(*trouble, kFindingsIndent);
  }
  if (out.empty()) return out;
  if (count > group.most_listed) out += fmt::format("  and {} more\n", count - group.most_listed);
  return fmt::format("\n{} ({})\n{}", group.title, count, out);
}

/// Where there are few, as after an `ab`, how close they came is what the reader wants to know.
std::string same_cases_text(const Comparison& comparison, const Parameters& parameters) {
  constexpr std::size_t kMostShown = 4;
  if (comparison.cases.size() > kMostShown) return "";
  std::string out;
  for (const CaseComparison& judged : comparison.cases) {
    Names measured = compared_metrics(comparison);
    std::erase_if(measured, [&](const std::string& name) {
      return !judged.metrics.contains(name) || !judged.metrics.at(name).noise;
    });
    if (judged.verdict == Verdict::same && !measured.empty())
      out += paragraph(parameters.label(judged)) + metric_rows(judged, measured, kFindingsIndent);
  }
  return out.empty() ? out : "\nSame\n" + out;
}

std::string verdict_and_reasons(const Comparison& comparison, bool stands_alone) {
  const Parameters parameters(comparison.cases);
  std::string out = paragraph(words_for(comparison.verdict) + ": " + verdict_counts(comparison), 0);
  if (stands_alone && !parameters.varying().empty())
    out += flush_paragraph(formats::join(parameters.constants(), ", "));
  const std::vector<const CaseComparison*> cases = by_urgency(comparison);
  const ComparedFailures troubles(comparison);
  for (const VerdictGroup& group : kVerdictGroups)
    out += group_text(group, cases, comparison, parameters, troubles, stands_alone);
  if (stands_alone) out += same_cases_text(comparison, parameters);
  out += titled_list("What else changed", other_change_lines(comparison));
  out += titled_list("Warnings", at_most(kMostWarnings, comparison.warnings));
  return out + '\n' + flush_paragraph(what_was_judged(comparison));
}

/// Whether the new side's directory holds this very verdict, as it does after an `ab`.
bool is_stored(const Comparison& comparison) {
  const Results* side = comparison.candidate.get();
  return side != nullptr && side->comparison &&
         detail::encode(*side->comparison) == detail::encode(comparison);
}

}  // namespace

std::string metric_findings(const Comparison& comparison, const CaseComparison& judged,
                            std::size_t indent) {
  Names summaries;
  std::string remarks;
  for (const std::string& name : notable_metrics(comparison, judged)) {
    const MetricChange& change = judged.metrics.at(name);
    if (!change.first_difference) summaries.push_back(name);
    remarks += parting_text(name, change, indent);
    if (const std::string caveat = caveat_text(change); !caveat.empty())
      remarks += paragraph(name + ": " + caveat, indent);
  }
  return metric_rows(judged, summaries, indent) + remarks;
}

std::string verdict_before_results(const Comparison& comparison) {
  return verdict_and_reasons(comparison, false);
}

std::string terminal_comparison(const Comparison& comparison) {
  return verdict_and_reasons(comparison, true) +
         (is_stored(comparison) ? where_results_are(*comparison.candidate) : "") +
         next_step(comparison.next);
}

}  // namespace runbench::reports
