#include "outliers.hpp"

#include <algorithm>

#include "columns.hpp"

namespace runbench::fms {
namespace {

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

}  // namespace runbench::fms
