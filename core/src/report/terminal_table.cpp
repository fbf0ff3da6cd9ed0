#include "report/terminal_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "formats/text.hpp"
#include "formats/text_table.hpp"
#include "formats/unicode.hpp"
#include "formats/units.hpp"
#include "measure/metrics.hpp"
#include "report/overview.hpp"
#include "report/terminal_text.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace {

using Align = formats::TextTable::Align;

constexpr std::size_t kWidestParameter = 60;

/// The first column that has a better direction.
std::optional<std::string> ranking_metric(const Results& results) {
  const auto found = std::ranges::find_if(results.columns, [&](const std::string& name) {
    return example_of(results, name).better.has_value();
  });
  return found == results.columns.end() ? std::nullopt : std::optional(*found);
}

struct Row {
  const CaseResult* result;
  std::optional<double> score;  ///< Lower is better. Only a case that passed has one.
  std::size_t rank = 0;
};

std::vector<Row> ranked_rows(const Results& results, const std::optional<std::string>& metric) {
  const double sign = metric && example_of(results, *metric).better == Better::higher ? -1 : 1;
  std::vector<Row> rows;
  for (const CaseResult& result : results.cases) {
    const auto value =
        metric && result.status == Status::ok ? value_of(result.metrics, *metric) : std::nullopt;
    rows.push_back(
        {&result, value && std::isfinite(*value) ? std::optional(sign * *value) : std::nullopt});
  }
  std::ranges::stable_sort(rows, {}, [](const Row& row) { return row.score.value_or(INFINITY); });
  for (std::size_t i = 0; i < rows.size() && rows[i].score; ++i) {
    rows[i].rank = i > 0 && rows[i].score == rows[i - 1].score ? rows[i - 1].rank : i + 1;
  }
  return rows;
}

/// A case with no figure of its own shows its failed run's, in parentheses.
std::string figure_cell(const CaseResult& result, const std::string& metric) {
  if (const auto value = value_of(result.metrics, metric)) return formats::format_figure(*value);
  const RunResult* worst = worst_run(result);
  const auto value = worst != nullptr ? value_of(worst->metrics, metric) : std::nullopt;
  return value ? '(' + formats::format_figure(*value) + ')' : "-";
}

/// The standard deviation of the passing runs, relative to their mean.
std::string spread_cell(const CaseResult& result, const std::string& metric) {
  const double mean = value_of(result.metrics, metric).value_or(0);
  double squares = 0;
  int count = 0;
  for (const RunResult& run : result.runs) {
    const auto value = run.status == Status::ok ? value_of(run.metrics, metric) : std::nullopt;
    if (!value) continue;
    squares += (*value - mean) * (*value - mean);
    ++count;
  }
  if (count < 2 || mean == 0) return "";
  return fmt::format("±{:.1f}%", 100 * std::sqrt(squares / (count - 1)) / std::abs(mean));
}

std::string status_cell(const CaseResult& result) {
  std::string text = detail::name_of(result.status);
  const RunResult* worst = worst_run(result);
  if (worst != nullptr && worst->failure) text += ": " + detail::name_of(worst->failure->kind);
  const auto passed = std::ranges::count(result.runs, Status::ok, &RunResult::status);
  if (worst != nullptr && passed > 0)
    text += fmt::format(" ({} of {} ok)", passed, result.runs.size());
  return text;
}

class TableBuilder {
 public:
  explicit TableBuilder(const Results& results)
      : results_(results), metric_(ranking_metric(results)), rows_(ranked_rows(results, metric_)) {}

  std::string text() && {
    const bool is_ranked = rows_.size() > 1 && rows_[1].rank > 0;
    if (is_ranked)
      add(Align::right, "#", "",
          [](const Row& row) { return row.rank > 0 ? std::to_string(row.rank) : ""; });
    const std::string constants = add_parameters();
    for (const std::string& name : results_.columns) add_metric(name);
    add_metric(measure::kWorkPerJoule);
    for (const Ratio& ratio : ratios_in_use(results_)) add_ratio(ratio);
    if (!results_.ok())
      add(Align::left, "status", "", [](const Row& row) { return status_cell(*row.result); });

    std::string legend =
        is_ranked ? fmt::format("Ranked by {}, best first.", formats::printable(*metric_)) : "";
    if (has_spread_) legend += " Means of the runs that passed; ± is their standard deviation.";
    if (has_failed_figures_) legend += " Figures in parentheses are from a run that did not pass.";
    return constants + best_of_each_group() + '\n' + table_.text() +
           (legend.empty() ? "" : '\n' + formats::wrapped(legend, 100, "") + '\n');
  }

 private:
  template <class Cell>
  void add(Align align, std::string title, std::string subtitle, Cell cell) {
    std::vector<std::string> cells{std::move(title), std::move(subtitle)};
    for (const Row& row : rows_) cells.push_back(cell(row));
    table_.add_column(align, std::move(cells));
  }

  /// Returns the line that states the constant ones.
  std::string add_parameters() {
    std::vector<std::string> constants;
    for (const std::string& name : parameter_names(results_)) {
      const Value& first = results_.cases.front().params[name];
      if (std::ranges::all_of(rows_,
                              [&](const Row& row) { return row.result->params[name] == first; })) {
        constants_.insert(name);
        constants.push_back(formats::printable(name + '=' + text_of(first)));
      } else {
        add(first.is_number() ? Align::right : Align::left, name, "",
            [&](const Row& row) { return parameter_cell(row.result->params[name]); });
      }
    }
    return constants.empty() ? ""
                             : formats::wrapped(formats::join(constants, ", "), 100, "") + '\n';
  }

  std::string best_of_each_group() const {
    std::set<std::string> seen;
    std::string out;
    for (const Row& row : rows_) {
      std::array<std::vector<std::string>, 2> parts;  // Those that name the group, and the others.
      for (const auto& [name, value] : row.result->params.map()) {
        if (!constants_.contains(name))
          parts.at(std::ranges::count(results_.best_by, name) > 0 ? 0 : 1)
              .push_back(name + '=' + text_of(value));
      }
      const std::string group = formats::join(parts[0], ", ");
      if (results_.best_by.empty() || parts[1].empty() || row.rank == 0 ||
          !seen.insert(group).second)
        continue;
      out +=
          paragraph(fmt::format("Best{}{}: {} ({} {})", group.empty() ? "" : " for ", group,
                                formats::join(parts[1], ", "), figure_cell(*row.result, *metric_),
                                example_of(results_, *metric_).unit),
                    0);
    }
    return out.empty() ? out : '\n' + out;
  }

  /// Long values are mostly paths, which differ at the end.
  static std::string parameter_cell(const Value& value) {
    std::string text = text_of(value);
    if (formats::display_width(text) <= kWidestParameter) return text;
    return "..." + formats::valid_utf8(text.substr(text.size() - kWidestParameter + 3));
  }

  void add_metric(const std::string& name) {
    if (std::ranges::all_of(
            rows_, [&](const Row& row) { return figure_cell(*row.result, name) == "-"; }) &&
        name != metric_)
      return;
    add(Align::right, name, example_of(results_, name).unit, [&](const Row& row) {
      std::string cell = figure_cell(*row.result, name);
      has_failed_figures_ |= cell.starts_with('(');
      return cell;
    });
    if (name != metric_) return;
    add(Align::right, "", "", [&](const Row& row) {
      std::string cell = spread_cell(*row.result, name);
      has_spread_ |= !cell.empty();
      return cell;
    });
  }

  void add_ratio(const Ratio& ratio) {
    const bool is_plain = Value(ratio.reference).if_number() || Value(ratio.reference).if_boolean();
    add(Align::right, ratio.name, "vs " + (is_plain ? ratio.axis + '=' : "") + ratio.reference,
        [&](const Row& row) -> std::string {
          const auto found = row.result->ratios.find(ratio.name);
          if (found == row.result->ratios.end()) return "-";
          return ratio.per_unit ? fmt::format("{:.1f}%", 100 * found->second)
                                : fmt::format("{:.3f}x", found->second);
        });
  }

  const Results& results_;
  std::optional<std::string> metric_;
  std::vector<Row> rows_;
  std::set<std::string> constants_;
  formats::TextTable table_;
  bool has_spread_ = false;
  bool has_failed_figures_ = false;
};

}  // namespace

std::string ranked_table(const Results& results) { return TableBuilder(results).text(); }

}  // namespace runbench::reports
