#include "benchmarks_csv.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "alignment.hpp"
#include "columns.hpp"
#include "reference.hpp"

namespace runbench::fms {
namespace {

/// The key and metric columns, and every argument in which the rows differ, sorted by name.
std::set<std::string> columns_for(const std::vector<CaseResult>& rows) {
  std::set<std::string> columns{"torch_dtype"};
  columns.insert(kKeyColumns.begin(), kKeyColumns.end());
  columns.insert(kMetricColumns.begin(), kMetricColumns.end());
  const auto add_those_unlike = [&](const CaseResult& row, const CaseResult& other) {
    for (const auto& [name, value] : row.settings.map()) {
      if (other.settings[name] != value && !is_incidental(name)) columns.insert(name);
    }
  };
  for (const CaseResult& row : rows) {
    add_those_unlike(row, rows.front());
    add_those_unlike(rows.front(), row);
  }
  return columns;
}

/// A case that did not pass has blank metrics, but for the memory that was sampled beside it.
Value cell_of(const CaseResult& row, const std::string& column) {
  if (!includes(kMetricColumns, column)) return row.settings[column];
  if (row.status != Status::ok && column != kSampledMemory) return {};
  const RunResult means{.status = row.status, .metrics = row.metrics};
  const auto value = column_value(row.status == Status::ok ? means : row.runs.back(), column);
  return value ? Value(*value) : Value();
}

}  // namespace

std::string BenchmarksReporter::format() const { return kBenchmarksFormat; }

std::string BenchmarksReporter::report(const Results& results) {
  std::vector<CaseResult> rows = results.cases;
  std::erase_if(rows, [](const CaseResult& row) {  // As a blank row, it would read as a failure.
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

std::optional<Results> BenchmarksReporter::read(const std::string& path, const Value& options) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored)) return read_reference(path, options);
  return std::nullopt;
}

void BenchmarksReporter::align(Results& base, Results& candidate, const Value& options) {
  if (base.plugin == kPluginName && candidate.plugin == kPluginName)
    align_sides(base, candidate, options);
}

}  // namespace runbench::fms
