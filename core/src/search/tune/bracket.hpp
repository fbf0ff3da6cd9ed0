#pragma once

#include <cstdint>
#include <optional>

#include "runbench/tune.hpp"

namespace runbench::search {

/// A binary search for the largest value that passes. It needs log2 of the number of values,
/// rounded up, and at most two more tries.
class Bracket {
 public:
  enum class Answer { passed, out_of_memory, failed };

  /// Throws if the range holds no multiple of the step.
  explicit Bracket(const TuneOptions& options);

  std::int64_t lowest() const { return first_ * step_; }
  std::int64_t highest() const { return last_ * step_; }

  /// Returns the value to try next, or nothing if the search is over.
  std::optional<std::int64_t> next() const;
  /// Records the outcome of the value that `next` returned.
  void record(std::int64_t value, Answer answer);

  TunedCase::Limit limit() const;

 private:
  // The other members are in units of `step_`.
  std::int64_t step_;
  std::int64_t first_ = 0;
  std::int64_t last_ = 0;
  std::int64_t passed_ = 0;  ///< The highest value that passed, or `first_ - 1`.
  std::int64_t failed_ = 0;  ///< The lowest value that failed, or `last_ + 1`.
  TunedCase::Limit above_ = TunedCase::Limit::range;
};

}  // namespace runbench::search
