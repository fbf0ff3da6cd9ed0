// The table and the charts that compare the cases of one sweep.
#pragma once

#include "report/content/details.hpp"
#include "report/content/ranking.hpp"

namespace runbench::reports {

/// Returns a row for each case, best first. A case that has charts links to them.
Table case_table(const Results& results, const Parameters& parameters, const Ranking& ranking,
                 const std::vector<RunCharts>& charts);

/// Charts the ranking metric by parameter, against ideal scaling, and against memory.
Blocks sweep_charts(const Results& results, const Parameters& parameters, const Ranking& ranking);

}  // namespace runbench::reports
