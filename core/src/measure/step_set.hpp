#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

namespace runbench::measure {

/// The distinct steps of a log. Any number of them at a steady interval take the room of one.
class StepSet {
 public:
  /// Returns whether the step, which is not negative, is new.
  bool insert(std::int64_t step) { return step != highest_ && insert_other(step); }

  std::int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::optional<std::int64_t> highest() const {
    return empty() ? std::nullopt : std::optional(highest_);
  }

 private:
  struct Run {
    std::int64_t first;
    std::int64_t last;
    std::int64_t stride;
  };

  bool insert_other(std::int64_t step);
  void append(std::int64_t step);
  bool is_in_a_run(std::int64_t step) const;

  std::vector<Run> runs_;              ///< Of the steps that were the highest when they came.
  std::set<std::int64_t> stragglers_;  ///< The others.
  std::int64_t highest_ = -1;
  std::int64_t size_ = 0;
};

}  // namespace runbench::measure
