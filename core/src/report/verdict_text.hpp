// The words for a comparison, which every format shares. None of it is escaped or wrapped.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "runbench/plugin/comparison.hpp"
#include "runbench/report.hpp"

namespace runbench::reports {

struct VerdictGroup {
  Verdict verdict;
  const char* title;
  std::size_t most_listed = SIZE_MAX;  ///< Where space is short.
};

/// In order of urgency.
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
    VerdictGroup{Verdict::same, "Same", 0},
};

/// Every case, in the order of the groups, and within one the largest change first.
std::vector<const CaseComparison*> by_urgency(const Comparison& comparison);

/// "newly failed".
std::string words_for(Verdict verdict);
/// "REGRESSION".
std::string words_for(Outcome outcome);
/// "2 worse, 10 same".
std::string verdict_counts(const Comparison& comparison);

/// "-4.1%".
std::string signed_percent(double fraction);
/// "[-5.9, -2.3]"; empty where the noise is unknown.
std::string interval_text(const MetricChange& change);
/// The two together.
std::string change_text(const MetricChange& change);
/// "5 vs 5 runs"; empty where the noise is unknown.
std::string runs_text(const MetricChange& change);
/// "margin 2%, 5 vs 5 runs".
std::string basis_text(const MetricChange& change);
/// "step 4: 3 -> 2.5 (-16.7%)".
std::string step_text(const StepDifference& at);
/// Why the metric is unsure or was not checked, and what would settle it; often empty.
std::string caveat_text(const MetricChange& change);

MetricChange in_handy_unit(MetricChange change);

/// The metrics that any case has: the gated ones, their sustained speeds, and their substitutes.
std::vector<std::string> compared_metrics(const Comparison& comparison);

/// The metrics that explain the case's verdict, in order.
std::vector<std::string> notable_metrics(const Comparison& comparison,
                                         const CaseComparison& judged);

/// Something besides the figures that differs.
struct OtherChange {
  Difference difference;
  std::size_t cases = 0;  ///< 0 if it is no case's own.

  /// "name: base -> new (2 cases)", with long values cut.
  std::string text() const;
};

/// The cases' arguments; the machine and the code; packages and variables, which come by the dozen.
std::array<std::vector<OtherChange>, 3> other_changes(const Comparison& comparison);
/// The same as lines, up to a dozen of each kind.
std::vector<std::string> other_change_lines(const Comparison& comparison);

/// A side of a difference, which may be absent.
std::string side_text(const Value& value);

}  // namespace runbench::reports
