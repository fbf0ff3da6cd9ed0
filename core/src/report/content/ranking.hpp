// Finds the best case, and the cases that are tied with it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/content/cases.hpp"
#include "report/document/document.hpp"

namespace runbench::reports {

/// How a metric varies over a case's passing runs.
struct Spread {
  double deviation = 0;  ///< The sample standard deviation, in the metric's unit.
  int runs = 0;

  /// Returns half the width of the mean's 95% confidence interval.
  double half_interval() const;
};

/// Returns nothing if fewer than two runs have a value.
std::optional<Spread> spread_of(const CaseResult& result, const std::string& metric);

/// Returns the metric's value if it is finite and the case passed. No other value is ranked.
std::optional<double> passing_value(const CaseResult& result, const std::string& metric);

/// Where the noise is unknown, a case this close to the best is tied with it.
inline constexpr double kTieWithoutRepeats = 0.01;

struct Ranking {
  enum class Mark { none, best, tie };
  struct Row {
    const CaseResult* result;
    std::size_t rank = 0;    ///< Ranks start at 1. A case with no comparable value has 0.
    Mark mark = Mark::none;  ///< It holds within the case's `best_by` group.
  };

  std::string metric;              ///< The first column that has a better direction, if any.
  std::vector<Row> rows;           ///< Every case, best first.
  std::vector<Paragraph> winners;  ///< They name the best cases, if two cases have a rank.
};

/// The ranking points into the results.
Ranking rank_cases(const Results& results, const Parameters& parameters);

}  // namespace runbench::reports
