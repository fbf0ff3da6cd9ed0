#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

namespace runbench::measure {

/// Computes step times from the timestamps of training records. The first timestamp of a step
/// counts, and a step below the highest one is ignored, because it comes from a rank that lags.
///
/// Records that have no timestamp, or the same one as the record before, share the time until the
/// clock next advances. So timestamps in whole seconds also give the time of a shorter step.
class StepTimer {
 public:
  /// Takes a training sample, whose `time` in seconds may be NaN. Calls `emit(step, milliseconds)`
  /// for each record that this lets it time, with the time of one step, or of one record.
  template <class Emit>
  void add(std::int64_t step, double time, bool records_are_steps, Emit emit) {
    if (step > step_) {
      step_ = step;
      ++records_;
      has_time_ = false;
    }
    if (has_time_ || step < step_ || !std::isfinite(time)) return;
    has_time_ = true;
    if (start_ && time == start_->time) return;
    if (start_ && time > start_->time) {
      // A double holds a date to less than a microsecond, so further digits are rounding errors.
      const double milliseconds = std::round((time - start_->time) * 1e6) / 1e3;
      const std::int64_t steps = step - start_->step;
      const double each = milliseconds / static_cast<double>(records_are_steps ? records_ : steps);
      for (std::int64_t left = records_ - 1; left >= 0; --left)
        emit(step - left * (steps / records_), each);
    }
    start_ = {step, time};
    records_ = 0;
  }

  /// Leaves the current interval untimed, because the job was restarted during it.
  void interrupt() { start_.reset(); }

 private:
  struct Start {
    std::int64_t step;
    double time;
  };

  std::optional<Start> start_;  ///< The record at which the clock last advanced.
  std::int64_t records_ = 0;    ///< The number of records since `start_`.
  std::int64_t step_ = -1;      ///< The highest step so far.
  bool has_time_ = false;       ///< Whether a sample of `step_` had a time.
};

}  // namespace runbench::measure
