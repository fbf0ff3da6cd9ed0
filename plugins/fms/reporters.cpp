#include "reporters.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "formats/csv.hpp"
#include "formats/text.hpp"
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

bool includes(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool is_incidental(std::string_view setting) {
  return setting == "output_dir" || setting == "training_data_path" ||
         setting == "acceleration_framework_config_file";
}

std::optional<double> column_value(const RunResult& run, std::string_view column) {
  if (const auto own = value_of(run.metrics, column)) return own;
  const auto scaled = [&](const char* name, double factor) {
    const auto value = value_of(run.metrics, name);
    return value ? std::optional(*value * factor) : std::nullopt;
  };
  const auto from_log = [&](const char* name, double factor) {
    const auto found = run.metrics.find(name);
    const bool is_the_same = run.status == Status::ok && found != run.metrics.end() &&
                             found->second.scope.empty() &&
                             found->second.unit == metric_named(name).unit;
    return is_the_same ? scaled(name, factor) : std::nullopt;
  };
  if (column == kSampledMemory) return scaled("sampled_memory_growth", kMibPerGib);
  if (column == kTorchPeakMemory) return from_log("peak_memory", kBytesPerGib);
  if (column == kTokenRate) return from_log("throughput", 1);
  return column == "train_loss" ? from_log("loss", 1) : std::nullopt;
}

Value typed_cell(const Value& cell) {
  if (!cell.is_scalar()) return cell;
  if (const auto number = cell.if_number(); number && std::isfinite(*number)) return *number;
  const std::string word = formats::lower_case(cell.text());
  return word == "true" || word == "false" ? Value(word == "true") : cell;
}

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
