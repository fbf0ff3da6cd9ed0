#include "formats/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "report/content/cases.hpp"
#include "report/formats.hpp"
#include "runbench/plugin/detail/documents.hpp"

namespace runbench::reports {
namespace {

using Cells = std::vector<std::string>;

/// Returns the table's columns, and then the other metrics in alphabetical order.
Names metric_names(const Results& results) {
  std::set<std::string> details;
  for (const CaseResult& result : results.cases) {
    for (const auto& [name, figure] : result.metrics) details.insert(name);
  }
  Names names = results.columns;
  for (const std::string& name : names) details.erase(name);
  names.insert(names.end(), details.begin(), details.end());
  return names;
}

std::string line_of(Cells cells) {
  for (std::string& cell : cells) cell = formats::inert_cell(cell);
  return formats::csv_line(cells);
}

template <class Number>
std::string number_cell(const std::optional<Number>& value) {
  return text_of(detail::encode(value));
}

/// Adds a column for each name. A name that another column has gets the prefix.
void add_columns(Cells& header, const Names& names, const std::string& prefix, const Cells& taken) {
  for (const std::string& name : names)
    header.push_back(name == "id" || std::ranges::count(taken, name) > 0 ? prefix + name : name);
}

std::string header_line(const Names& parameters, const Cells& fixed, const Names& figures = {}) {
  Cells after_parameters = fixed;
  add_columns(after_parameters, figures, "metric.", fixed);
  Cells header{"id"};
  add_columns(header, parameters, "param.", after_parameters);
  append(header, after_parameters);
  return line_of(header);
}

Cells identity_cells(const CaseResult& result, const Names& parameters) {
  Cells cells{result.id};
  for (const std::string& name : parameters) cells.push_back(text_of(result.params[name]));
  return cells;
}

/// In a comparison, `side` is an extra cell. Otherwise it is empty.
void append_series(const Results& results, const Names& parameters, const Cells& side,
                   std::string& out) {
  for (const CaseResult& result : results.cases) {
    for (const RunResult& run : result.runs) {
      for (const auto& [name, curve] : run.curves) {
        Cells cells = identity_cells(result, parameters);
        append(cells, side);
        append(cells, {std::to_string(&run - result.runs.data() + 1), detail::name_of(run.status),
                       name, run.metrics.contains(name) ? run.metrics.at(name).unit : ""});
        std::string prefix = line_of(cells);
        prefix.back() = ',';
        for (std::size_t i = 0; i < curve.values.size(); ++i)
          out += fmt::format("{}{},{},{}\n", prefix, step_at(curve, i),
                             Value(curve.values[i]).text(), std::cmp_less(i, curve.warmup));
      }
    }
  }
}

Cells series_columns(Cells leading) {
  append(leading, {"run", "status", "metric", "unit", "step", "value", "warmup"});
  return leading;
}

}  // namespace

std::string csv(const Results& results) {
  const Names parameters = Parameters(results.cases).all;
  const Names metrics = metric_names(results);
  const std::vector<Ratio> ratios = ratios_in_use(results);

  Names figures = metrics;
  for (const Ratio& ratio : ratios) figures.push_back(ratio.name);

  std::string out = header_line(parameters, {"status", "runs", "failure"}, figures);
  for (const CaseResult& result : results.cases) {
    const RunResult* worst = worst_run(result);
    Cells row = identity_cells(result, parameters);
    row.push_back(detail::name_of(result.status));
    row.push_back(std::to_string(std::ranges::count(result.runs, Status::ok, &RunResult::status)));
    row.push_back(worst != nullptr && worst->failure ? detail::name_of(worst->failure->kind) : "");
    for (const std::string& name : metrics)
      row.push_back(number_cell(value_of(result.metrics, name)));
    const Value own_ratios = detail::encode(result.ratios);
    for (const Ratio& ratio : ratios) row.push_back(text_of(own_ratios[ratio.name]));
    out += line_of(std::move(row));
  }
  return out;
}

std::string csv(const Comparison& comparison) {
  const Cells header{"id",        "case_verdict", "metric",         "base",
                     "new",       "unit",         "change",         "margin",
                     "verdict",   "low",          "high",           "noise",
                     "base_runs", "new_runs",     "runs_to_settle", "first_difference",
                     "note"};
  std::string out = line_of(header);
  for (const CaseComparison& compared : comparison.cases) {
    const std::string verdict = detail::name_of(compared.verdict);
    if (compared.metrics.empty()) {
      Cells row{compared.id, verdict};
      row.resize(header.size());
      out += line_of(row);
    }
    for (const auto& [name, change] : compared.metrics) {
      const bool is_bounded = change.interval.has_value();
      out += line_of({compared.id, verdict, name, number_cell(change.base),
                      number_cell(change.candidate), change.unit, number_cell(change.change),
                      Value(change.margin).text(), detail::name_of(change.verdict),
                      is_bounded ? Value(change.interval->front()).text() : "",
                      is_bounded ? Value(change.interval->back()).text() : "",
                      number_cell(change.noise), std::to_string(change.base_runs),
                      std::to_string(change.candidate_runs), number_cell(change.runs_to_settle),
                      change.first_difference ? std::to_string(change.first_difference->step) : "",
                      change.note});
    }
  }
  return out;
}

std::string runs_csv(const Results& results) {
  const Names parameters = Parameters(results.cases).all;
  const Names metrics = metric_names(results);
  const Cells fixed{"run", "status", "failure", "steps", "directory", "commit", "time"};

  std::string out = header_line(parameters, fixed, metrics);
  for (const CaseResult& result : results.cases) {
    for (std::size_t i = 0; i < result.runs.size(); ++i) {
      const RunResult& run = result.runs[i];
      Cells row = identity_cells(result, parameters);
      row.insert(row.end(),
                 {std::to_string(i + 1), detail::name_of(run.status),
                  run.failure ? detail::name_of(run.failure->kind) : "", std::to_string(run.steps),
                  results.directory, text_of(results.provenance["git"]["commit"]),
                  text_of(results.provenance["started"])});
      for (const std::string& name : metrics)
        row.push_back(number_cell(value_of(run.metrics, name)));
      out += line_of(std::move(row));
    }
  }
  return out;
}

std::string series(const Results& results) {
  const Names parameters = Parameters(results.cases).all;
  std::string out = header_line(parameters, series_columns({}));
  append_series(results, parameters, {}, out);
  return out;
}

std::string series(const Results& base, const Results& candidate) {
  Names parameters = Parameters(candidate.cases).all;
  const Names of_base = Parameters(base.cases).all;
  for (const std::string& name : of_base) add_once(parameters, name);
  std::string out = header_line(parameters, series_columns({"side"}));
  append_series(base, parameters, {"base"}, out);
  append_series(candidate, parameters, {"new"}, out);
  return out;
}

}  // namespace runbench::reports
