// Each kind of result builds one document here. All the words of a report are in this folder.
#pragma once

#include "report/content/details.hpp"
#include "report/content/ranking.hpp"
#include "runbench/bisect.hpp"
#include "runbench/history.hpp"
#include "runbench/suite.hpp"
#include "runbench/tune.hpp"

namespace runbench::reports {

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
                 const std::vector<RunCharts>& charts);

/// Charts the ranking metric by parameter, against ideal scaling, and against memory.
Blocks sweep_charts(const Results& results, const Parameters& parameters, const Ranking& ranking);

/// Returns a document with the verdict and its reasons. If it `stands_alone`, it also explains the
/// failures, which the sections on the new results would otherwise do. `sides` introduces HTML's
/// table of all cases.
Document verdict_document(const Comparison& comparison, bool stands_alone, Blocks sides);

/// Returns HTML's table of every case and metric, and a chart of each metric's changes.
Blocks change_overview(const Comparison& comparison, const Parameters& parameters);

}  // namespace runbench::reports
