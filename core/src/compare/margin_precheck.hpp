#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"
#include "suite/config.hpp"

namespace runbench::comparison {

/// Tells cheaply that a case will pass. A full verdict depends on all cases, because they share
/// noise estimates and the significance level, but a change within the margin is never `worse`.
class MarginPrecheck {
 public:
  /// `initial` is a comparison from before the runs, which holds its two sides.
  MarginPrecheck(const Comparison& initial, const suite::Judging& judging);

  /// Returns false only if no comparison with that base could call the case `worse` or `missing`.
  bool may_fall_short(const CaseResult& result) const;

 private:
  struct Counterpart {
    const CaseResult* base;  ///< It is null if the base lacks the case.
    std::vector<Gate> gates;
  };

  std::shared_ptr<const Results> base_;
  std::map<std::string, Counterpart> counterparts_;  ///< By the new case's id.
};

}  // namespace runbench::comparison
