#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "formats/csv.hpp"
#include "formats/files.hpp"
#include "formats/text.hpp"
#include "reporters.hpp"

namespace runbench::fms {
namespace {

/// Older files lack any column that had a single value, so no one name can be required.
bool is_reference_header(const Names& columns) {
  const auto count_in = [&](const Names& known) {
    return std::ranges::count_if(columns, [&](const auto& name) { return includes(known, name); });
  };
  const bool is_outliers = includes(columns, "reference") && includes(columns, "metric");
  return !is_outliers && count_in(kKeyColumns) > 0 &&
         count_in(kKeyColumns) + count_in(kMetricColumns) >= 3;
}

/// Spreadsheets and data frames have their own words for an empty cell.
bool is_blank(const Value& cell) {
  return cell.is_null() ||
         includes({"-", "na", "n/a", "#n/a", "null"}, formats::lower_case(cell.text()));
}

std::optional<double> metric_in(const Value& cell, const std::string& column) {
  if (is_blank(cell)) return std::nullopt;
  if (const auto number = cell.if_number()) return number;
  throw Error(cell.where(), fmt::format("{}: expected a number, found {}", column, cell.quoted()),
              "write it like 1234.5, or leave the cell blank");
}

std::optional<Failure> failure_in(const Value& row, const Figures& metrics) {
  const auto [file, line] = row.where();
  if (const auto loss = value_of(metrics, "train_loss"); loss && !std::isfinite(*loss))
    return Failure{FailureKind::diverged, "the loss is " + Value(*loss).text(), {}, file, line};
  const auto shows_training = [](const Figures::value_type& metric) {
    return metric.second.value && metric.first != kSampledMemory;
  };
  if (std::ranges::any_of(metrics, shows_training)) return std::nullopt;
  return Failure{FailureKind::no_metrics, "the row's metrics are blank", {}, file, line};
}

/// Refuses rows of totals, units or notes, which lack the model or GPU count that other rows have.
void refuse_stray_rows(const Value::List& rows) {
  for (const std::string column : {"model_name_or_path", "num_gpus"}) {
    const auto lacks_it = [&](const Value& row) { return is_blank(row[column]); };
    const auto stray = std::ranges::find_if(rows, lacks_it);
    if (stray == rows.end() || std::ranges::all_of(rows, lacks_it)) continue;
    throw Error(stray->where(), "this row has no " + column + ", so it is not an experiment",
                "remove it, or start it with '# '");
  }
}

CaseResult case_in(const Value& row, const Names& metrics) {
  CaseResult result{.params = Value::Map(), .settings = Value::Map()};
  RunResult& run = result.runs.emplace_back();
  for (const auto& [column, cell] : row.map()) {
    if (includes(metrics, column)) {
      run.metrics[column] = figure_of(column, metric_in(cell, column));
    } else {
      result.settings.set(column, is_blank(cell) ? Value() : cell);
    }
  }
  for (const std::string& key : kKeyColumns) {
    if (const Value* cell = result.settings.find(key)) result.params.set(key, typed_cell(*cell));
  }
  run.failure = failure_in(row, run.metrics);
  run.status = run.failure ? Status::failed : Status::ok;
  return result;
}

}  // namespace

std::optional<Results> BenchmarksReporter::read(const std::string& path, const Value& options) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
    return std::nullopt;
  const std::string head = formats::read_head(path, 16384);
  if (path.ends_with(".csv") && head.find_first_not_of(" \t\r\n,;") == std::string::npos) {
    throw Error(Location{path}, "the table is empty",
                "every run leaves a benchmarks.csv in its result directory");
  }
  if (!formats::has_csv_header(head, is_reference_header)) return std::nullopt;
  constexpr std::size_t kMaxBytes = std::size_t{64} << 20U;
  const formats::CsvTable table =
      formats::parse_csv(formats::read_text(path, kMaxBytes), path, is_reference_header);
  if (table.rows.empty()) throw Error(Location{path}, "the table has a header, but no rows");
  refuse_stray_rows(table.rows);

  Names metrics = kMetricColumns;
  for (const Value& name : options["plot_columns"].list()) metrics.push_back(name.text());
  Results results{.plugin = kPluginName, .origin = kBenchmarksFormat};
  for (const Value& row : table.rows) results.cases.push_back(case_in(row, metrics));
  for (const char* column : {kTokenRate, kTorchPeakMemory, kSampledMemory, "train_loss"}) {
    if (includes(table.columns, column)) results.columns.emplace_back(column);
  }
  for (const std::string& column : kGatedColumns) {
    if (includes(table.columns, column)) results.gates.push_back({column, kDefaultMargin});
  }
  return results;
}

}  // namespace runbench::fms
