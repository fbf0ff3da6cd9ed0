// What the HTML report shows beyond the results: curves, telemetry and excerpts of logs. This code
// names the runs that it wants, and the caller loads their data and passes it in.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "devices/vendor.hpp"
#include "report/content/cases.hpp"
#include "report/document/document.hpp"

namespace runbench::reports {

using Curves = std::map<std::string, Curve>;

/// The run that represents a case in the charts. It points into the results.
struct ChartedRun {
  const CaseResult* result;
  const CaseComparison* compared;  ///< It is null if the case was not compared.
  const RunResult* run = nullptr;
  const RunResult* base_run = nullptr;  ///< It is null if the base has no usable run of the case.
  Names metrics;

  /// Returns how the metric compares with the base, or null.
  const MetricChange* change(const std::string& metric) const;
  /// The chart of the difference between two curves pairs their points, so it needs all of them.
  bool needs_every_step() const;
};

/// Returns a run for each case that has started. The most important cases come first.
std::vector<ChartedRun> runs_to_chart(const Results& results, const Comparison* comparison,
                                      const Results* base);

struct RunCharts {
  ChartedRun source;
  std::vector<Chart> charts;
  std::map<std::string, std::size_t> curve_charts;  ///< Indices into `charts`, by metric.
};

/// Reduces a run's data to charts of a few hundred points a line, so the caller can then drop it.
RunCharts chart_run(const Results& results, ChartedRun source, const Curves& curves,
                    const Curves& base_curves, const std::vector<devices::DeviceSample>& samples);

struct Details {
  std::shared_ptr<const Results> base;  ///< The base of the comparison, if it is available.
  std::vector<RunCharts> runs;
  std::size_t runs_left_out = 0;
  std::string problem;                         ///< Why some logs could not be read.
  std::map<std::string, LogExcerpt> excerpts;  ///< By `FailureReport::place`.
};

/// Returns a panel for each run. With few cases, charts that overlay them come first.
Section curves_section(const Details& details, const Parameters& parameters);

/// Returns the anchor of the panel at that index.
inline std::string panel_anchor(std::size_t index) { return "case-" + std::to_string(index + 1); }

}  // namespace runbench::reports
