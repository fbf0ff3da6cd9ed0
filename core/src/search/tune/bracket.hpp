#pragma once

#include <cstdint>
#include <optional>

#include "runbench/tune.hpp"

namespace runbench::search {

/// Narrows down the largest value that passes. It takes log2 of the number of values, rounded up,
/// and at most two more.
class Bracket {
 public:
  enum class Answer { passed, out_of_memory, failed };

  /// Throws if the range holds no multiple of the step.
  explicit Bracket(const TuneOptions& options);

  std::int64_t lowest() const { return first_ * step_; }
  std::int64_t highest() const { return last_ * step_; }

  /// The value to try, until there is no doubt left.
  std::optional<std::int64_t> next() const;
  /// Of the value that `next` gave.
  void record(std::int64_t value, Answer answer);

  TunedCase::Limit limit() const;

 private:
  // All but the step count in steps.
  std::int64_t step_;
  std::int64_t first_ = 0;
  std::int64_t last_ = 0;
  std::int64_t passed_ = 0;  ///< The highest that did, or one below the first.
  std::int64_t failed_ = 0;  ///< The lowest that did, or one above the last.
  TunedCase::Limit above_ = TunedCase::Limit::range;
};

}  // namespace runbench::search
