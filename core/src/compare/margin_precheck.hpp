#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"
#include "suite/config.hpp"

namespace runbench::comparison {

/// Clears a case by its own figures. A verdict depends on all cases, since they share their noise
/// and the risk of a false alarm; but no noise makes a change within the margin `worse`.
class MarginPrecheck {
 public:
  /// `outset` holds its two sides, and was made under `judging`. No case need have run.
  MarginPrecheck(const Comparison& outset, const suite::Judging& judging);

  /// False only if no comparison with that base would call the case `worse` or `missing`.
  bool may_fall_short(const CaseResult& result) const;

 private:
  struct Counterpart {
    const CaseResult* base;  ///< Null if there is none.
    std::vector<Gate> gates;
  };

  std::shared_ptr<const Results> base_;
  std::map<std::string, Counterpart> counterparts_;  ///< By the new case's id.
};

}  // namespace runbench::comparison
