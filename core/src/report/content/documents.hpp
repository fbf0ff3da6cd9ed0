// Each kind of result builds one document here. All the words of a report are in this folder.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "devices/vendor.hpp"
#include "report/content/cases.hpp"
#include "report/content/failures.hpp"
#include "report/content/ranking.hpp"
#include "report/document/document.hpp"
#include "runbench/bisect.hpp"
#include "runbench/history.hpp"
#include "runbench/suite.hpp"
#include "runbench/tune.hpp"

namespace runbench::reports {

// HTML also shows curves, telemetry and excerpts of logs. This code names the runs that it wants,
// and the caller loads their data and passes it in as `Details`.

using Curves = std::map<std::string, Curve>;

/// The run that represents a case in the charts. It points into the results.
struct ChartedRun {
  const CaseResult* result;
  const CaseComparison* compared;  ///< It is null if the case was not compared.
  const RunResult* run = nullptr;
  const RunResult* base_run = nullptr;  ///< It is null if the base has no usable run of the case.
  Names metrics;
  /// The chart of the difference between two curves pairs their points, so it needs all of them.
  bool needs_every_step = false;
  std::vector<Chart> charts;
};

/// Returns a run for each case that has started. The most important cases come first.
std::vector<ChartedRun> runs_to_chart(const Results& results, const Comparison* comparison,
                                      const Results* base);

/// Reduces a run's data to charts of a few hundred points a line, so the caller can then drop it.
std::vector<Chart> chart_run(const Results& results, const ChartedRun& run, const Curves& curves,
                             const Curves& base_curves,
                             const std::vector<devices::DeviceSample>& samples);

struct Details {
  std::shared_ptr<const Results> base;  ///< The base of the comparison, if it is available.
  std::vector<ChartedRun> runs;
  std::size_t runs_left_out = 0;
  std::string problem;                         ///< Why some logs could not be read.
  std::map<std::string, LogExcerpt> excerpts;  ///< By `FailureReport::place`.
};

/// Returns a panel for each run. With few cases, charts that overlay them come first.
Section curves_section(const Details& details, const Parameters& parameters);

/// Returns the anchor of the panel at that index.
inline std::string panel_anchor(std::size_t index) { return "case-" + std::to_string(index + 1); }

/// If the results have a comparison, its verdict comes first. Only HTML shows the details.
Document document_of(const Results& results, const Details& details = {});
Document document_of(const Comparison& comparison, const Details& details = {});
Document document_of(const History& history);
Document document_of(const Tuning& tuning);
Document document_of(const Bisection& bisection);
Document document_of(const SuitePlan& plan);

// The documents on results are made from the following parts.

/// Returns a row for each case, best first. A case that has charts links to them.
Table case_table(const Results& results, const Parameters& parameters, const Ranking& ranking,
                 const std::vector<ChartedRun>& charts);

/// Charts the ranking metric by parameter, against ideal scaling, and against memory.
Blocks sweep_charts(const Results& results, const Parameters& parameters, const Ranking& ranking);

/// Returns a document with the verdict and its reasons. If it `stands_alone`, it also explains the
/// failures, which the sections on the new results would otherwise do. `sides` introduces HTML's
/// table of all cases.
Document verdict_document(const Comparison& comparison,
                          const std::map<std::string, FailureReport>& failures, bool stands_alone,
                          Blocks sides);

}  // namespace runbench::reports
