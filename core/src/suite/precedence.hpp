// Works out which cases must wait for which, from `Plan::follows` and the suite's `prune`.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runbench/suite.hpp"
#include "suite/config.hpp"

namespace runbench::suite {

class Precedence {
 public:
  /// The cases must outlive this object. Throws if a case follows one that is not before it, or if
  /// a pruned parameter is not a number.
  Precedence(const std::vector<PlannedCase>& cases, const Config& config);

  /// Returns the case that this one follows, or null.
  const PlannedCase* leader_of(const PlannedCase& point) const;
  /// Returns, for each pruned parameter, the case that differs only in its next smaller value.
  std::vector<const PlannedCase*> next_smaller(const PlannedCase& point) const;

 private:
  void add_pruned(const std::vector<PlannedCase>& cases, const Value& name);

  std::map<const PlannedCase*, const PlannedCase*> leaders_;
  std::map<const PlannedCase*, std::vector<const PlannedCase*>> next_smaller_;
};

}  // namespace runbench::suite
