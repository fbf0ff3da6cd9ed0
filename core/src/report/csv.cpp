#include "formats/csv.hpp"

#include <algorithm>
#include <set>

#include "report/overview.hpp"
#include "report/reporters.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace {

/// The table's columns, then the details by name.
std::vector<std::string> metric_names(const Results& results) {
  std::set<std::string> details;
  for (const CaseResult& result : results.cases) {
    for (const auto& [name, figure] : result.metrics) details.insert(name);
  }
  std::vector<std::string> names = results.columns;
  for (const std::string& name : names) details.erase(name);
  names.insert(names.end(), details.begin(), details.end());
  return names;
}

std::string line_of(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = formats::inert_cell(cell);
  return formats::csv_line(cells);
}

}  // namespace

std::string csv(const Results& results) {
  const std::vector<std::string> parameters = parameter_names(results);
  const std::vector<std::string> metrics = metric_names(results);
  const std::vector<Ratio> ratios = ratios_in_use(results);

  std::vector<std::string> fixed{"status", "runs", "failure"};
  fixed.insert(fixed.end(), metrics.begin(), metrics.end());
  for (const Ratio& ratio : ratios) fixed.push_back(ratio.name);
  std::vector<std::string> header{"id"};
  for (const std::string& name : parameters) {
    header.push_back(name == "id" || std::ranges::count(fixed, name) > 0 ? "param." + name : name);
  }
  header.insert(header.end(), fixed.begin(), fixed.end());

  std::string out = line_of(header);
  for (const CaseResult& result : results.cases) {
    const RunResult* worst = worst_run(result);
    std::vector<std::string> row{result.id};
    for (const std::string& name : parameters) row.push_back(text_of(result.params[name]));
    row.push_back(detail::name_of(result.status));
    row.push_back(std::to_string(std::ranges::count(result.runs, Status::ok, &RunResult::status)));
    row.push_back(worst != nullptr && worst->failure ? detail::name_of(worst->failure->kind) : "");
    for (const std::string& name : metrics)
      row.push_back(text_of(detail::encode(value_of(result.metrics, name))));
    for (const Ratio& ratio : ratios) {
      row.push_back(result.ratios.contains(ratio.name) ? Value(result.ratios.at(ratio.name)).text()
                                                       : "");
    }
    out += line_of(std::move(row));
  }
  return out;
}

std::string csv_comparison(const Comparison& comparison) {
  std::string out = line_of(
      {"id", "case_verdict", "metric", "base", "new", "unit", "change", "margin", "verdict"});
  const auto cell = [](const std::optional<double>& value) {
    return text_of(detail::encode(value));
  };
  for (const CaseComparison& judged : comparison.cases) {
    const std::string verdict = detail::name_of(judged.verdict);
    if (judged.metrics.empty()) out += line_of({judged.id, verdict, "", "", "", "", "", "", ""});
    for (const auto& [name, change] : judged.metrics) {
      out +=
          line_of({judged.id, verdict, name, cell(change.base), cell(change.candidate), change.unit,
                   cell(change.change), cell(change.margin), detail::name_of(change.verdict)});
    }
  }
  return out;
}

}  // namespace runbench::reports
