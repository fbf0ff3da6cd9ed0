// For a pull request. The budgets below keep it within a GitHub comment's 65,536 characters.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "formats/text.hpp"
#include "report/case_table.hpp"
#include "report/failure_reports.hpp"
#include "report/markdown_text.hpp"
#include "report/overview.hpp"
#include "report/phrases.hpp"
#include "report/reporters.hpp"
#include "report/verdict_text.hpp"

namespace runbench::reports {
namespace {

constexpr std::size_t kTableBytes = 16'000;
constexpr std::size_t kFailuresBytes = 10'000;
constexpr std::size_t kListBytes = 2'500;

std::string folded(const std::string& summary, const std::string& body) {
  return fmt::format("\n<details><summary>{}</summary>\n\n{}\n</details>\n", summary, body);
}

std::string block_of(const std::vector<std::string>& lines) {
  std::size_t bytes = 0;
  const auto fitting = std::ranges::count_if(
      lines, [&](const std::string& line) { return (bytes += line.size()) <= kListBytes; });
  return code_block(at_most(fitting, lines));
}

std::string folded_list(const std::string& title, const std::vector<std::string>& lines) {
  return lines.empty() ? "" : folded(title, block_of(lines));
}

std::string markdown_heading(const char* sign, const std::string& plugin,
                             const std::string& summary) {
  return fmt::format("### {} {}: {}\n", sign, inline_text(plugin), summary);
}

std::string constants_block(const Parameters& parameters) {
  if (parameters.constants().empty()) return "";
  return '\n' + block_of({formats::join(parameters.constants(), ", ")});
}

/// A parameter is the user's text, and a figure may bring a unit from a log.
std::string markdown_cell(TableColumn::Role role, const TableColumn::Cell& cell) {
  using enum TableColumn::Role;
  if (role == parameter && !cell.number) return code_span(cell.text);
  return role == metric || role == ranking_metric ? inline_text(cell.text) : cell.text;
}

std::string markdown_cases(const CaseTable& table) {
  std::vector<std::string> titles;
  std::vector<std::string> alignments;
  std::vector<std::vector<std::string>> cells(table.ranking.rows.size());
  for (const TableColumn& column : table.columns) {
    titles.push_back(column.role == TableColumn::Role::rank
                         ? column.title
                         : joined_unless_empty(
                               {inline_text(column.title), inline_text(column.subtitle)}, "<br>"));
    alignments.emplace_back(column.is_numeric() ? "--:" : ":--");
    for (std::size_t i = 0; i < cells.size(); ++i)
      cells[i].push_back(markdown_cell(column.role, column.cells[i]));
  }
  if (titles.empty()) return "";
  std::vector<std::string> rows{table_row(titles) + table_row(alignments)};
  for (const std::vector<std::string>& row : cells) rows.push_back(table_row(row));
  const std::string& metric = table.ranking.metric;
  const std::string legend =
      formats::replaced(table.legend(), "by " + metric + ',', "by " + inline_text(metric) + ',');
  return within_budget(rows, kTableBytes) + (legend.empty() ? "" : '\n' + legend + '\n');
}

std::string markdown_failures(const std::vector<FailureReport>& all) {
  std::vector<std::string> blocks;
  for (const FailureReport& trouble : all) {
    std::vector<std::string> lines = formats::split(failure_details(trouble, 2), "\n");
    lines.pop_back();
    lines.insert(lines.begin(), trouble.title());
    blocks.push_back('\n' + code_block(lines));
  }
  return all.empty() ? "" : "\n**Failures**\n" + within_budget(blocks, kFailuresBytes);
}

std::string change_row(std::string label, const std::string& metric, const MetricChange& change) {
  const std::string moved = change.first_difference
                                ? "first at " + step_text(*change.first_difference)
                                : change_text(change);
  const std::string verdict = words_for(change.verdict);
  return table_row(
      {std::move(label),
       joined_unless_empty({inline_text(metric), inline_text(change.unit)}, "<br>"),
       figure_or("", change.base), figure_or("", change.candidate), moved,
       joined_unless_empty({change.verdict == Verdict::worse ? "**" + verdict + "**" : verdict,
                            basis_text(change), inline_text(caveat_text(change))},
                           "<br>")});
}

/// Cases that are the same, or failed on both sides, are only counted, in the heading.
std::string markdown_changes(const Comparison& comparison, const Parameters& parameters) {
  std::vector<std::string> rows;
  for (const CaseComparison* judged : by_urgency(comparison)) {
    if (judged->verdict == Verdict::same || judged->verdict == Verdict::known_failure) continue;
    std::string label = code_span(parameters.label(*judged));
    const Names metrics = notable_metrics(comparison, *judged);
    std::string lines;
    const bool is_by_a_metric = std::ranges::any_of(metrics, [&](const std::string& name) {
      return judged->metrics.at(name).verdict == judged->verdict;
    });
    if (!is_by_a_metric)
      lines = table_row({std::exchange(label, ""), "", "", "", "", words_for(judged->verdict)});
    for (const std::string& name : metrics)
      lines += change_row(std::exchange(label, ""), name, in_handy_unit(judged->metrics.at(name)));
    rows.push_back(std::move(lines));
  }
  if (rows.empty()) return "";
  return "\n| Case | Metric | Base | New | Change | Verdict |\n|:--|:--|--:|--:|--:|:--|\n" +
         within_budget(rows, kTableBytes);
}

std::string markdown_verdict(const Comparison& comparison, const Parameters& parameters) {
  const char* sign = comparison.verdict == Outcome::pass     ? "✅"
                     : comparison.verdict == Outcome::unsure ? "❔"
                                                             : "❌";
  return markdown_heading(sign, comparison.plugin,
                          words_for(comparison.verdict) + ", " + verdict_counts(comparison)) +
         (parameters.varying().empty() ? "" : constants_block(parameters)) +
         markdown_changes(comparison, parameters) + '\n' +
         inline_text(what_was_judged(comparison)) + '\n';
}

std::string markdown_ending(const Comparison& comparison) {
  std::string out = folded_list("What else changed", other_change_lines(comparison)) +
                    folded_list("Warnings", comparison.warnings);
  if (!comparison.next) return out;
  return fmt::format("{}\nNext, {}:\n\n{}", out, inline_text(comparison.next->purpose),
                     code_block({comparison.next->command}));
}

}  // namespace

std::string markdown(const Results& results) {
  const CaseTable table(results);
  const Parameters& parameters = table.parameters;
  const std::string failures = markdown_failures(troubles(results, parameters)) +
                               folded_list("Not run", skip_reasons(results, parameters));
  if (const std::optional<Comparison>& comparison = results.comparison) {
    return markdown_verdict(*comparison, Parameters(comparison->cases)) + failures +
           folded(status_counts(results), markdown_cases(table)) + markdown_ending(*comparison);
  }
  return markdown_heading(results.ok() ? "✅" : "❌", results.plugin, status_counts(results)) +
         constants_block(parameters) + '\n' + markdown_cases(table) + failures +
         folded_list("Warnings", run_warnings(results, parameters));
}

std::string markdown_comparison(const Comparison& comparison) {
  const Parameters parameters(comparison.cases);
  return markdown_verdict(comparison, parameters) +
         markdown_failures(new_failures(comparison, parameters)) + markdown_ending(comparison);
}

}  // namespace runbench::reports
