// The statistics of a bisection: which loss it follows, and when a commit has it.
#pragma once

#include <optional>
#include <string>

#include "search/interleaved_test.hpp"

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

}  // namespace runbench::search
