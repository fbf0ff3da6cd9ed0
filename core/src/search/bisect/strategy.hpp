// The decisions of a bisection: which regression to look for, whether a commit has it, and which
// commit to test next. It starts no process.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "runbench/plugin/comparison.hpp"
#include "search/ab/interleaving.hpp"

namespace runbench::search {

/// A regression between the good and the bad commit.
struct BisectTarget {
  std::string case_id;
  Gate gate;        ///< Its margin is at most half the regression.
  double size = 0;  ///< As a fraction of the good commit's value.
};

/// Returns the regression that is largest relative to its noise, because that one needs the fewest
/// runs.
std::optional<BisectTarget> clearest_target(const Comparison& ends, const std::vector<Gate>& gates);

/// Returns the target's change with the verdict `worse` if the commit has the regression, `same` if
/// it does not, and otherwise `unsure` or `unchecked`. A commit is also `same` once its interval
/// includes zero and excludes half the regression, which needs far fewer runs if the regression is
/// large.
MetricChange judge_target(const CaseComparison& judged, const BisectTarget& target);

InterleavedTestRules rules_for(const BisectTarget& target, const comparison::Rounds& rounds);

/// Returns whether `name` is a sustained speed whose own metric has regressed too.
bool only_repeats_its_metric(const CaseComparison& judged, const std::string& name);

/// A binary search for the first bad commit of a sequence that starts good and ends bad.
class CommitBracket {
 public:
  explicit CommitBracket(std::size_t commits) : first_bad_(commits - 1) {}

  /// Returns the commit to test next, or nothing if no test could narrow the range.
  std::optional<std::size_t> next() const;
  /// A commit whose verdict is neither `same` nor `worse` is skipped.
  void record(std::size_t commit, Verdict verdict);
  /// Retracts the latest `same` verdict.
  void retract_last_good() { last_good_ = good_before_; }

  std::size_t last_good() const { return last_good_; }
  std::size_t first_bad() const { return first_bad_; }

 private:
  std::size_t good_before_ = 0;
  std::size_t last_good_ = 0;
  std::size_t first_bad_;
  std::map<std::size_t, Verdict> skipped_;
};

}  // namespace runbench::search
