#include "search/tune/bracket.hpp"

#include <fmt/format.h>

#include <numeric>

namespace runbench::search {

Bracket::Bracket(const TuneOptions& options) : step_(options.step) {
  constexpr std::int64_t kLargest = 1'000'000'000'000'000;  // A double holds it exactly.
  const std::string range = fmt::format("the range {}..{}", options.low, options.high);
  if (options.low < 0 || options.high > kLargest) throw Error(range + " must lie within 0..10^15");
  if (options.low > options.high) throw Error(range + " is empty", "put the lower value first");
  if (step_ < 1) throw Error(fmt::format("the step is {}, and must be 1 or more", step_));
  first_ = options.low / step_ + (options.low % step_ == 0 ? 0 : 1);
  last_ = options.high / step_;
  if (first_ > last_) throw Error(fmt::format("{} holds no multiple of {}", range, step_));
  passed_ = first_ - 1;
  failed_ = last_ + 1;
}

/// After a failure that is not about memory, the lowest value is tried next, because the job may
/// fail at every size.
std::optional<std::int64_t> Bracket::next() const {
  if (passed_ + 1 == failed_) return std::nullopt;
  if (above_ == TunedCase::Limit::failure && passed_ < first_) return lowest();
  return std::midpoint(passed_, failed_) * step_;
}

void Bracket::record(std::int64_t value, Answer answer) {
  if (answer == Answer::passed) {
    passed_ = value / step_;
    return;
  }
  failed_ = value / step_;
  above_ = answer == Answer::out_of_memory ? TunedCase::Limit::memory : TunedCase::Limit::failure;
}

TunedCase::Limit Bracket::limit() const { return next() ? TunedCase::Limit::unfinished : above_; }

}  // namespace runbench::search
