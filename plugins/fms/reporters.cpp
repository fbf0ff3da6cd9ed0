#include "reporters.hpp"

#include <algorithm>
#include <set>

#include "columns.hpp"
#include "formats/csv.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::fms {
namespace {

/// Returns a line of CSV for scalars and nulls.
std::string csv_row(const Value::List& cells) {
  std::vector<std::string> texts;
  for (const Value& cell : cells)
    texts.push_back(cell.is_null() ? "" : formats::inert_cell(cell.text()));
  return formats::csv_line(texts);
}

/// Returns the key and metric columns, and every argument in which the rows differ, sorted by name.
std::set<std::string> columns_for(const std::vector<CaseResult>& rows) {
  std::set<std::string> columns{"torch_dtype"};
  columns.insert(kKeyColumns.begin(), kKeyColumns.end());
  columns.insert(kMetricColumns.begin(), kMetricColumns.end());
  const auto add_differing = [&](const CaseResult& row, const CaseResult& other) {
    for (const auto& [name, value] : row.settings.map()) {
      if (other.settings[name] != value && !is_incidental(name)) columns.insert(name);
    }
  };
  for (const CaseResult& row : rows) {
    add_differing(row, rows.front());
    add_differing(rows.front(), row);
  }
  return columns;
}

/// A case that did not pass has blank metrics, except for the sampled memory.
Value cell_of(const CaseResult& row, const std::string& column) {
  if (!includes(kMetricColumns, column)) return row.settings[column];
  if (row.status != Status::ok && column != kSampledMemory) return {};
  const RunResult means{.status = row.status, .metrics = row.metrics};
  const auto value = column_value(row.status == Status::ok ? means : row.runs.back(), column);
  return value ? Value(*value) : Value();
}

bool is_outlier(const CaseComparison& compared, const MetricChange& change) {
  if (change.verdict == Verdict::better || change.verdict == Verdict::worse) return true;
  const auto has_new_value = [](const auto& metric) { return metric.second.candidate.has_value(); };
  if (compared.verdict == Verdict::recovered) return change.candidate.has_value();
  const bool is_paired = compared.verdict == Verdict::newly_failed ||
                         std::ranges::any_of(compared.metrics, has_new_value);
  return is_paired && change.base && !change.candidate;
}

Value number_or_blank(const std::optional<double>& number) {
  return number ? Value(*number) : Value();
}

}  // namespace

std::string BenchmarksReporter::report(const Results& results) {
  std::vector<CaseResult> rows = results.cases;
  // A case that has not run is left out, because a blank row would be read as a failure.
  std::erase_if(rows, [](const CaseResult& row) {
    return std::ranges::all_of(row.runs, [](const RunResult& run) {
      const bool was_interrupted = run.failure && run.failure->kind == FailureKind::cancelled;
      return run.status == Status::pending || run.status == Status::skipped || was_interrupted;
    });
  });
  for (CaseResult& row : rows) {
    if (row.settings.is_null()) row.settings = row.params;
  }
  const std::set<std::string> columns = columns_for(rows);
  std::string out = csv_row({columns.begin(), columns.end()});
  for (const CaseResult& row : rows) {
    Value::List cells;
    for (const std::string& column : columns) cells.push_back(cell_of(row, column));
    out += csv_row(cells);
  }
  return out;
}

std::string OutliersReporter::report(const Results& /*results*/) {
  throw Error("the format 'fms-outliers' shows a comparison", "use it with 'runbench compare'");
}

std::optional<std::string> OutliersReporter::report_comparison(const Comparison& comparison) {
  Names keys;
  for (const CaseComparison& compared : comparison.cases) {
    for (const auto& [key, value] : compared.params.map()) {
      if (!includes(keys, key)) keys.push_back(key);
    }
  }
  Value::List header(keys.begin(), keys.end());
  header.insert(header.end(), {"reference", "metric", "new"});

  std::string out = csv_row(header);
  for (const std::string& metric : comparison.gated) {
    for (const CaseComparison& compared : comparison.cases) {
      const auto found = compared.metrics.find(metric);
      if (found == compared.metrics.end() || !is_outlier(compared, found->second)) continue;
      Value::List cells;
      for (const std::string& key : keys) cells.push_back(compared.params[key]);
      cells.insert(cells.end(), {number_or_blank(found->second.base), metric,
                                 number_or_blank(found->second.candidate)});
      out += csv_row(cells);
    }
  }
  return out;
}

std::string RequirementsReporter::report(const Results& results) {
  std::string out;
  for (const auto& [name, version] : results.provenance["python"]["packages"].map()) {
    if (!version.is_scalar()) continue;
    out += name + (scan::contains(version.text(), "://") ? " @ " : "==") + version.text() + '\n';
  }
  return out;
}

}  // namespace runbench::fms
