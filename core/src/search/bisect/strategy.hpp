// The statistics of a bisection: which loss it follows, and when a commit has it.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "runbench/plugin/comparison.hpp"
#include "search/ab/interleaving.hpp"

namespace runbench::search {

/// A loss between the good end and the bad one.
struct BisectTarget {
  std::string case_id;
  Gate gate;  ///< With a margin of at most half the loss.
  double loss = 0;
};

/// The loss that stands furthest out of its noise, since that takes the fewest runs to follow.
std::optional<BisectTarget> clearest_target(const Comparison& ends, const std::vector<Gate>& gates);

/// `same` if the commit does not have the loss, `worse` if it does, and else `unsure` or
/// `unchecked`. Besides one within the margin, a commit is `same` once its interval holds zero and
/// not half the loss, which for a large loss takes far fewer runs.
MetricChange read_target(const CaseComparison& judged, const BisectTarget& trail);

InterleavedTestRules rules_for(const BisectTarget& trail, const comparison::Rounds& rounds);

/// Returns whether the name is that of a sustained speed whose published figure is worse too.
bool only_repeats_its_metric(const CaseComparison& judged, const std::string& name);

/// Narrows down where a line of commits turns bad. The first is good, and the last bad.
class CommitBracket {
 public:
  explicit CommitBracket(std::size_t commits) : first_bad_(commits - 1) {}

  /// The commit to try; nothing once trying cannot narrow it further.
  std::optional<std::size_t> next() const;
  /// Any verdict but `same` and `worse` is stepped round.
  void record(std::size_t commit, Verdict verdict);
  /// Takes back the latest good verdict.
  void doubt_last_good() { last_good_ = good_before_; }

  std::size_t last_good() const { return last_good_; }
  std::size_t first_bad() const { return first_bad_; }

 private:
  std::size_t good_before_ = 0;
  std::size_t last_good_ = 0;
  std::size_t first_bad_;
  std::map<std::size_t, Verdict> stepped_round_;
};

}  // namespace runbench::search
