// The order of interleaved runs, and the rule for when a case has had enough. It starts no process.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compare/statistics/test_context.hpp"

namespace runbench::search {

enum class Side { a, b };

/// One run that a duel asks for.
struct Turn {
  Side side = Side::a;
  std::size_t case_index = 0;  ///< Among the cases of that side.
  bool opens_pair = true;      ///< If not, the other side has just run the same case.
  std::size_t number = 0;      ///< From 1, among the runs of this round.
  std::size_t total = 0;
};

/// Returns the run's result, or nothing to end the duel.
using RunCallback = std::function<std::optional<RunResult>(const Turn&)>;

/// Whether more runs could change the verdict in a way that matters.
bool is_undecided(const CaseComparison& judged);

struct InterleavedTestRules {
  std::vector<Gate> gates;
  comparison::Rounds rounds;
  bool fail_fast = false;
  std::function<bool(const CaseComparison&)> needs_more = is_undecided;
};

/// Adds runs to the cases of `a` and `b`, which start with none and which `pairs` point into. In
/// each round every undecided case runs once on either side, and the side that goes first
/// alternates. What it asks for depends only on the results so far, so playing stored results back
/// resumes it. Returns a verdict for each pair.
std::vector<CaseComparison> duel(Results& a, Results& b, const std::vector<comparison::Pair>& pairs,
                                 const InterleavedTestRules& rules, const RunCallback& play);

}  // namespace runbench::search
