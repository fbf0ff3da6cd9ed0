// Decides the order of interleaved runs, and when a case has had enough of them. It starts no
// process, so a simulation can drive it.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compare/statistics/inference.hpp"

namespace runbench::search {

enum class Side { a, b };

/// One run that the test asks for.
struct RunRequest {
  Side side = Side::a;
  std::size_t case_index = 0;  ///< An index into the cases of that side.
  bool opens_pair = true;      ///< If false, the other side has just run the same case.
  std::size_t number = 0;      ///< The position in this round, from 1.
  std::size_t total = 0;
};

/// Does the run and returns its result, or nothing to end the test.
using RunCallback = std::function<std::optional<RunResult>(const RunRequest&)>;

/// Returns whether more runs could change the verdict to `worse`, `same` or `better`.
bool is_undecided(const CaseComparison& judged);

struct InterleavedTestRules {
  std::vector<Gate> gates;
  comparison::Rounds rounds;
  bool fail_fast = false;
  std::function<bool(const CaseComparison&)> needs_more = is_undecided;
};

/// Adds runs to the cases of `a` and `b`, and returns a verdict for each pair. The cases must start
/// with no runs, and `pairs` must point into them. In each round, every undecided case runs once on
/// each side, and the side that goes first alternates. The requests depend only on the results so
/// far, so a test resumes by replaying its stored results.
std::vector<CaseComparison> run_interleaved(Results& a, Results& b,
                                            const std::vector<comparison::Pair>& pairs,
                                            const InterleavedTestRules& rules,
                                            const RunCallback& run_one);

}  // namespace runbench::search
