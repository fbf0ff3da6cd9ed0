#pragma once

#include <cstdint>
#include <utility>

namespace runbench::measure {

/// Watches the step numbers of one metric, to see the count go back as it does after a restart.
class StepCount {
 public:
  /// Takes the next step, and returns whether the count went back to reach it. Where steps have
  /// been repeated before, as by several ranks, one that lags by a single record does not count.
  bool goes_back_to(std::int64_t step) {
    if (step > latest_) {
      if (latest_ < 0) first_ = step;
      previous_ = std::exchange(latest_, step);
      return false;
    }
    const bool is_first_repeat = !std::exchange(has_repeats_, true);
    const bool goes_back = step == latest_ ? is_first_repeat && previous_ >= 0
                                           : is_first_repeat || step < previous_ || step <= first_;
    if (goes_back && step < latest_) {
      latest_ = step;
      previous_ = -1;
      has_repeats_ = !is_first_repeat;
    }
    return goes_back;
  }

 private:
  std::int64_t first_ = -1;
  std::int64_t previous_ = -1;
  std::int64_t latest_ = -1;
  bool has_repeats_ = false;
};

}  // namespace runbench::measure
