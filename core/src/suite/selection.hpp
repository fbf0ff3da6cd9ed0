// Decides which cases run, and which of them must wait for others.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runbench/plugin/launcher.hpp"
#include "runbench/plugin/results.hpp"
#include "runbench/suite.hpp"
#include "suite/config.hpp"

namespace runbench::suite {

/// Returns the cases that remain after the suite's `exclude` and `only`. Throws if a rule names a
/// parameter or a value that no case has, or if no case remains.
std::vector<Case> select(std::vector<Case> cases, const Config& config);

/// Applies `only` to both sides of a comparison. A parameter does not narrow a side in which no
/// case has that parameter.
void keep_only(std::vector<CaseResult>& base, std::vector<CaseResult>& candidate,
               const Value& only);

/// Returns the document without any option, `only` or `exclude` rule that names the parameter.
Value without_parameter(Value document, const std::string& name);

/// Orders cases by `Plan::follows` and the suite's `prune`.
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
