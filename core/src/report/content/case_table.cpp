#include "report/content/documents.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "formats/units.hpp"
#include "measure/metrics.hpp"
#include "report/content/wording.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace {

constexpr const char* kNoFigure = "-";

/// The terminal leaves columns out in this order. The first metric after the ranking metric is
/// often the memory, so it stays longest.
enum Importance { kRedundantParameter, kLaterMetric, kRatio, kSecondMetric };

/// A case with no figure of its own shows that of its failed run, in parentheses. A figure in
/// another unit than the column's names its unit.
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

Cell status_cell(const Ranking::Row& row, bool all_passed) {
  if (row.mark != Ranking::Mark::none)
    return {.text = row.mark == Ranking::Mark::best ? "best" : "tie", .tone = Tone::good};
  if (all_passed) return {};
  const CaseResult& result = *row.result;
  std::string text = detail::name_of(result.status);
  const RunResult* worst = worst_run(result);
  if (worst != nullptr && worst->failure) text += ": " + detail::name_of(worst->failure->kind);
  const auto passed = std::ranges::count(result.runs, Status::ok, &RunResult::status);
  if (worst != nullptr && passed > 0)
    text += fmt::format(" ({} of {} ok)", passed, result.runs.size());
  return {.text = text, .tone = tone_of(result.status)};
}

class CaseTableBuilder {
  using Row = Ranking::Row;
  using Kind = Column::Kind;

 public:
  CaseTableBuilder(const Results& results, const Ranking& ranking)
      : results_(results), ranking_(ranking) {
    table_.rows.resize(ranking.rows.size());
    table_.overflow_hint = "--format csv shows every column.";
  }

  Table build(const Parameters& parameters, const std::vector<ChartedRun>& charts) && {
    if (!ranking_.winners.empty()) add_rank();
    for (const std::string& name : parameters.varying) add_parameter(name, parameters);
    for (const std::string& name : results_.columns) add_metric(name);
    add_metric(measure::kWorkPerJoule);
    for (const Ratio& ratio : ratios_in_use(results_)) add_ratio(ratio);
    add({results_.ok() ? "" : "status", Kind::status},
        [all_passed = results_.ok()](const Row& row) { return status_cell(row, all_passed); });
    add({.shown = Shown::in_html}, [&](const Row& row) {
      const auto found = std::ranges::find(charts, row.result, &ChartedRun::result);
      if (found == charts.end()) return Cell();
      return Cell{.text = "curves", .link = panel_anchor(found - charts.begin())};
    });
    return std::move(table_);
  }

 private:
  void add(Column column, const std::function<Cell(const Row&)>& cell_of) {
    table_.columns.push_back(std::move(column));
    for (std::size_t i = 0; i < table_.rows.size(); ++i)
      table_.rows[i].cells.push_back(cell_of(ranking_.rows[i]));
  }

  bool any_row(const std::function<bool(const Row&)>& holds) const {
    return std::ranges::any_of(ranking_.rows, holds);
  }

  void add_rank() {
    Column column{"#", Kind::number};
    column.legend = fmt::format("The cases are ranked by {}.", ranking_.metric);
    if (any_row([](const Row& row) { return row.mark == Ranking::Mark::tie; })) {
      const bool has_repeats = any_row(
          [&](const Row& row) { return spread_of(*row.result, ranking_.metric).has_value(); });
      column.legend +=
          fmt::format(" A tie is within {} of the best.",
                      has_repeats ? "the noise" : fmt::format("{}%", 100 * kTieWithoutRepeats));
    }
    add(column, [](const Row& row) {
      return row.rank > 0 ? Cell{std::to_string(row.rank), row.rank} : Cell();
    });
  }

  void add_parameter(const std::string& name, const Parameters& parameters) {
    const auto cell_of = [&](const Row& row) {
      return Cell{text_of(row.result->params[name]), number_of(row.result->params[name])};
    };
    const bool has_text =
        any_row([&](const Row& row) { return !cell_of(row).number && !cell_of(row).text.empty(); });
    Column column{
        .title = name, .kind = has_text ? Kind::code : Kind::number, .identifies_row = true};
    if (std::ranges::count(parameters.identifying, name) == 0)
      column.importance = kRedundantParameter;
    add(column, cell_of);
  }

  void add_metric(const std::string& name) {
    const Figure example = example_of(results_, name);
    const DisplayUnit unit = display_unit(example.unit, example.value.value_or(0));
    const auto cell_of = [&](const Row& row) {
      return figure_cell(*row.result, name, example.unit, unit.scale);
    };
    Column column{name, Kind::number, unit.name};
    if (any_row([&](const Row& row) { return cell_of(row).text.starts_with('('); }))
      column.legend = "Figures in parentheses are from a run that did not pass.";
    if (name == ranking_.metric) {
      add(column, cell_of);
      add_bars();
      add({.title = "±",
           .kind = Kind::number,
           .legend =
               "Each figure is the mean of the runs that passed, ± their standard deviation."},
          [&](const Row& row) { return spread_cell(*row.result, name); });
    } else if (any_row([&](const Row& row) { return cell_of(row).text != kNoFigure; })) {
      column.importance = std::exchange(next_metric_importance_, kLaterMetric);
      add(column, cell_of);
    }
  }

  /// Gives each ranked figure of the last column a bar, as a share of the largest figure.
  void add_bars() {
    if (ranking_.winners.empty()) return;
    std::vector<Cell*> ranked;
    double largest = 0;
    for (std::size_t i = 0; i < table_.rows.size() && ranking_.rows[i].rank > 0; ++i) {
      Cell& cell = table_.rows[i].cells.back();
      if (cell.number > 0) ranked.push_back(&cell);
      largest = std::max(largest, cell.number.value_or(0));
    }
    for (Cell* cell : ranked) cell->bar = cell->number.value_or(0) / largest;
  }

  void add_ratio(const Ratio& ratio) {
    const bool needs_axis =
        Value(ratio.reference).if_number() || Value(ratio.reference).if_boolean();
    add({.title = ratio.name,
         .kind = Kind::number,
         .subtitle = "vs " + (needs_axis ? ratio.axis + '=' : "") + ratio.reference,
         .importance = kRatio},
        [&](const Row& row) { return ratio_cell(*row.result, ratio); });
  }

  const Results& results_;
  const Ranking& ranking_;
  Table table_;
  Importance next_metric_importance_ = kSecondMetric;
};

}  // namespace

Table case_table(const Results& results, const Parameters& parameters, const Ranking& ranking,
                 const std::vector<ChartedRun>& charts) {
  return CaseTableBuilder(results, ranking).build(parameters, charts);
}

}  // namespace runbench::reports
