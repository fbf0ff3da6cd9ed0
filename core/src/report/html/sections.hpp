// The bodies of the sections of a report on results or a comparison. Any may be empty.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "loader/catalog.hpp"
#include "report/case_table.hpp"
#include "report/failure_reports.hpp"
#include "report/markup.hpp"

namespace runbench::reports {

/// The ranking metric by parameter, against ideal scaling, and against memory.
Markup sweep_charts(const Results& results, const CaseTable& table);

/// Old against new, as a table and as charts.
Markup changes_section(const Comparison& comparison);

/// What the curves of a set of results are held against. Either may be null.
struct Reference {
  const Comparison* comparison = nullptr;
  const Results* base = nullptr;
};

struct RunPanels {
  Markup body;
  std::map<const CaseResult*, std::string> anchors;  ///< Of the cases that have a panel.
};

/// A panel of curves and telemetry for each case, the most telling first, up to a limit on the
/// file's size.
RunPanels run_panels(const Results& results, const CaseTable& table, Reference reference,
                     loader::Catalog& catalog);

/// Each failure with an excerpt of its log. Those that the comparison's base had too come last.
Markup failures_section(std::vector<FailureReport> all, const Comparison* comparison);

Markup differences_section(const Comparison& comparison);
Markup provenance_section(const Value& provenance);

}  // namespace runbench::reports
