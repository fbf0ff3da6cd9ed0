// The words for how a case and its metrics changed. Every format, JUnit too, takes them from here.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "report/content/cases.hpp"
#include "report/document/document.hpp"

namespace runbench::reports {

struct VerdictGroup {
  Verdict verdict;
  const char* title;
  std::size_t most_in_terminal = SIZE_MAX;
};

/// The most urgent group comes first.
inline constexpr std::array kVerdictGroups{
    VerdictGroup{Verdict::newly_failed, "Newly failed"},
    VerdictGroup{Verdict::worse, "Worse"},
    VerdictGroup{Verdict::missing, "Missing from the new results", 12},
    VerdictGroup{Verdict::unsure, "Unsure", 6},
    VerdictGroup{Verdict::unchecked, "Not checked", 12},
    VerdictGroup{Verdict::better, "Better"},
    VerdictGroup{Verdict::recovered, "Recovered"},
    VerdictGroup{Verdict::added, "Only in the new results", 12},
    VerdictGroup{Verdict::known_failure, "Failed on both sides", 4},
    VerdictGroup{Verdict::same, "Same"},
};

/// Returns the cases that have a verdict, with the largest change first.
std::vector<const CaseComparison*> cases_with(Verdict verdict, const Comparison& comparison);

/// Returns, for example, "2 worse, 10 same".
std::string verdict_counts(const Comparison& comparison);

/// Returns the metrics that any case has, in the order of the gates.
Names compared_metrics(const Comparison& comparison);
/// Returns the metrics that explain a case's verdict, in the order of the gates. A speed that only
/// repeats an earlier one, as `step_time` may repeat `throughput`, is left out.
Names notable_metrics(const Comparison& comparison, const CaseComparison& compared);

/// Returns how a metric changed, or null. The case may be null.
const MetricChange* change_of(const CaseComparison* compared, const std::string& metric);
MetricChange in_display_unit(MetricChange change);

/// Returns "-4.1% [-5.9, -2.3]" or "differs from step 6", or nothing if a side has no value.
std::string change_text(const MetricChange& change);
/// Returns, for example, "margin 2%".
std::string margin_text(double margin);
/// Returns, for example, "margin 2%, 5 vs 5 runs".
std::string basis_text(const MetricChange& change);
/// Returns, for example, "step 4: 3 -> 2.5 (-16.7%)".
std::string step_text(const StepDifference& at);
/// Says why the metric is unsure or was not checked, and what would settle it. It is often empty.
std::string caveat_text(const MetricChange& change);

/// Returns a table for `add_findings` to fill.
Table findings_table();
/// Adds a row for each of the metrics, or a row with only the label if there are none.
void add_findings(Table& table, const std::string& label, const CaseComparison& compared,
                  const Names& metrics, bool is_minor = false);

}  // namespace runbench::reports
