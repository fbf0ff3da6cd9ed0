#include "report/case_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "formats/text.hpp"
#include "formats/units.hpp"
#include "measure/metrics.hpp"
#include "report/overview.hpp"
#include "report/phrases.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace {

using Cell = TableColumn::Cell;
using Role = TableColumn::Role;
using Row = Ranking::Row;

constexpr const char* kNoFigure = "-";

Cell rank_cell(const Row& row) {
  return row.rank > 0 ? Cell{std::to_string(row.rank), row.rank} : Cell();
}

/// A case with no figure of its own shows its failed run's, in parentheses. One in another unit
/// than the column's says so.
Cell figure_cell(const CaseResult& result, const std::string& metric, const std::string& unit,
                 double scale) {
  const RunResult* worst = worst_run(result);
  const bool is_own = value_of(result.metrics, metric) || worst == nullptr;
  const Figures& figures = is_own ? result.metrics : worst->metrics;
  const auto value = value_of(figures, metric);
  if (!value) return {kNoFigure};
  const std::string& own_unit = figures.at(metric).unit;
  const std::string text =
      own_unit == unit ? formats::format_figure(*value * scale) : with_unit(*value, own_unit);
  if (!is_own) return {'(' + text + ')'};
  return {text, own_unit == unit && std::isfinite(*value) ? value : std::nullopt};
}

Cell spread_cell(const CaseResult& result, const std::string& metric) {
  const auto spread = spread_of(result, metric);
  const double size = std::abs(value_of(result.metrics, metric).value_or(0));
  if (!spread || size == 0) return {};
  return {fmt::format("±{:.1f}%", 100 * spread->deviation / size), spread->deviation / size};
}

Cell ratio_cell(const CaseResult& result, const Ratio& ratio) {
  const auto found = result.ratios.find(ratio.name);
  if (found == result.ratios.end()) return {kNoFigure};
  const double value = found->second;
  return {ratio.per_unit ? fmt::format("{:.1f}%", 100 * value) : fmt::format("{:.3f}x", value),
          value};
}

Cell status_cell(const Row& row, bool all_passed) {
  if (row.mark != Ranking::Mark::none) return {row.mark == Ranking::Mark::best ? "best" : "tie"};
  if (all_passed) return {};
  const CaseResult& result = *row.result;
  std::string text = detail::name_of(result.status);
  const RunResult* worst = worst_run(result);
  if (worst != nullptr && worst->failure) text += ": " + detail::name_of(worst->failure->kind);
  const auto passed = std::ranges::count(result.runs, Status::ok, &RunResult::status);
  if (worst != nullptr && passed > 0)
    text += fmt::format(" ({} of {} ok)", passed, result.runs.size());
  return {text};
}

void add_column(CaseTable& table, TableColumn column, const std::function<Cell(const Row&)>& cell) {
  for (const Row& row : table.ranking.rows) column.cells.push_back(cell(row));
  const bool is_empty = std::ranges::all_of(
      column.cells, [](const Cell& each) { return each.text.empty() || each.text == kNoFigure; });
  if (!is_empty || column.role == Role::ranking_metric) table.columns.push_back(std::move(column));
}

void add_metric(CaseTable& table, const Results& results, const std::string& name) {
  const bool ranks = name == table.ranking.metric;
  const Figure example = example_of(results, name);
  const HandyUnit unit = handy_unit(example.unit, example.value.value_or(0));
  add_column(
      table, {ranks ? Role::ranking_metric : Role::metric, name, unit.name},
      [&](const Row& row) { return figure_cell(*row.result, name, example.unit, unit.scale); });
  if (ranks)
    add_column(table, {Role::spread},
               [&](const Row& row) { return spread_cell(*row.result, name); });
}

}  // namespace

bool TableColumn::is_numeric() const {
  if (role != Role::parameter) return role != Role::status;
  return std::ranges::all_of(cells,
                             [](const Cell& cell) { return cell.number || cell.text.empty(); });
}

CaseTable::CaseTable(const Results& results)
    : parameters(results.cases), ranking(rank_cases(results, parameters)) {
  if (!ranking.winners.empty()) add_column(*this, {Role::rank, "#"}, rank_cell);
  for (const std::string& name : parameters.varying()) {
    add_column(*this, {Role::parameter, name}, [&](const Row& row) {
      return Cell{text_of(row.result->params[name]), number_of(row.result->params[name])};
    });
  }
  for (const std::string& name : results.columns) add_metric(*this, results, name);
  add_metric(*this, results, measure::kWorkPerJoule);
  for (const Ratio& ratio : ratios_in_use(results)) {
    const bool is_plain = Value(ratio.reference).if_number() || Value(ratio.reference).if_boolean();
    const std::string against = "vs " + (is_plain ? ratio.axis + '=' : "") + ratio.reference;
    add_column(*this, {Role::ratio, ratio.name, against},
               [&](const Row& row) { return ratio_cell(*row.result, ratio); });
  }
  const bool all_passed = std::ranges::count(results.cases, Status::ok, &CaseResult::status) ==
                          std::ssize(results.cases);
  add_column(*this, {Role::status, all_passed ? "" : "status"},
             [&](const Row& row) { return status_cell(row, all_passed); });
}

std::string CaseTable::legend(const Names& hidden) const {
  bool has_spread = false;
  bool has_failed_figures = false;
  for (const TableColumn& column : columns) {
    if (std::ranges::count(hidden, column.title) > 0) continue;
    has_spread |= column.role == Role::spread;
    if (column.role != Role::metric && column.role != Role::ranking_metric) continue;
    for (const Cell& cell : column.cells) has_failed_figures |= cell.text.starts_with('(');
  }
  std::vector<std::string> sentences;
  if (!ranking.winners.empty())
    sentences.push_back(fmt::format("Ranked by {}, best first.", ranking.metric));
  if (std::ranges::count(ranking.rows, Ranking::Mark::tie, &Row::mark) > 0)
    sentences.push_back(
        fmt::format("A tie is within {} of the best.",
                    has_spread ? "the noise" : fmt::format("{}%", 100 * kTieWithoutRepeats)));
  if (has_spread)
    sentences.emplace_back("Means of the runs that passed; ± is their standard deviation.");
  if (has_failed_figures)
    sentences.emplace_back("Figures in parentheses are from a run that did not pass.");
  return formats::join(sentences, " ");
}

}  // namespace runbench::reports
