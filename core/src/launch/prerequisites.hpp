#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/result_directory.hpp"
#include "suite/precedence.hpp"

namespace runbench::launch {

/// What other runs mean for a run: whether it can be done, and what it takes from them.
class Prerequisites {
 public:
  using Slot = store::ResultDirectory::Slot;

  explicit Prerequisites(const store::ResultDirectory& directory)
      : directory_(directory),
        precedence_(directory.sweep().plan.cases, directory.sweep().config) {}

  /// For each of the runs, the indices of those among them that must end first.
  std::vector<std::vector<std::size_t>> order(const std::vector<Slot>& slots) const;

  /// The run, after those that it follows.
  std::vector<Slot> with_leaders(Slot slot) const;

  struct Clearance {
    std::optional<std::string> reason_to_skip;
    std::map<std::string, std::string> facts;  ///< Of the run that it follows.
  };
  /// Once those have ended.
  Clearance check(Slot slot) const;

 private:
  std::optional<RunResult> result_of(Slot slot) const;
  std::optional<std::string> reason_to_prune(Slot slot) const;

  const store::ResultDirectory& directory_;
  suite::Precedence precedence_;
};

}  // namespace runbench::launch
