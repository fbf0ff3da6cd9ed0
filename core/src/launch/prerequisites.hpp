#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launch/executor.hpp"
#include "suite/precedence.hpp"

namespace runbench::launch {

/// Works out how a run depends on others, by following one or by being pruned after one.
class Prerequisites {
 public:
  explicit Prerequisites(const store::ResultDirectory& directory)
      : directory_(directory),
        precedence_(directory.sweep().plan.cases, directory.sweep().config) {}

  /// Returns, for each of the slots, the indices of those among them that must end first.
  std::vector<std::vector<std::size_t>> order(const std::vector<Slot>& slots) const;

  /// Returns the runs that this run follows, and then the run itself.
  std::vector<Slot> with_leaders(Slot slot) const;

  struct Decision {
    std::optional<std::string> reason_to_skip;
    std::map<std::string, std::string> facts;  ///< The facts of the run that it follows.
  };
  /// Decides whether the run is to be done. The runs before it must have ended.
  Decision check(Slot slot) const;

 private:
  std::optional<RunResult> result_of(Slot slot) const;
  std::optional<std::string> reason_to_prune(Slot slot) const;

  const store::ResultDirectory& directory_;
  suite::Precedence precedence_;
};

}  // namespace runbench::launch
