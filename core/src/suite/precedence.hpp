// Which cases wait for which: by `Plan::follows`, and by the suite's `prune`.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runbench/suite.hpp"
#include "suite/config.hpp"

namespace runbench::suite {

class Precedence {
 public:
  /// The cases must outlive it. Throws for a case that follows none before it, and for a pruned
  /// parameter that is no number.
  Precedence(const std::vector<PlannedCase>& cases, const Config& config);

  /// The case that this one follows, or null.
  const PlannedCase* leader_of(const PlannedCase& point) const;
  /// For each pruned parameter, the case that differs only in having its next smaller value.
  std::vector<const PlannedCase*> next_smaller(const PlannedCase& point) const;

 private:
  void add_pruned(const std::vector<PlannedCase>& cases, const Value& name);

  std::map<const PlannedCase*, const PlannedCase*> leaders_;
  std::map<const PlannedCase*, std::vector<const PlannedCase*>> next_smaller_;
};

inline void check_precedence(const std::vector<PlannedCase>& cases, const Config& config) {
  const Precedence checked(cases, config);
}

}  // namespace runbench::suite
