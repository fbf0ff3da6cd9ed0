// What the step numbers of a log show: how many steps ran, when the count restarted, and how long
// each step took.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

namespace runbench::measure {

/// The distinct steps of a log. Any number of steps at a regular interval take the memory of one.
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

  bool insert_other(std::int64_t step) {
    if (step > highest_) {
      append(step);
    } else if (is_in_a_run(step) || !out_of_order_.insert(step).second) {
      return false;
    }
    ++size_;
    return true;
  }

  void append(std::int64_t step) {
    highest_ = step;
    if (runs_.empty()) return runs_.push_back({step, step, 1});
    Run& run = runs_.back();
    if (run.first == run.last) run.stride = step - run.last;
    if (step - run.last != run.stride) return runs_.push_back({step, step, 1});
    run.last = step;
  }

  /// The step must be below the highest.
  bool is_in_a_run(std::int64_t step) const {
    const Run& run = *std::ranges::lower_bound(runs_, step, {}, &Run::last);
    return step >= run.first && (step - run.first) % run.stride == 0;
  }

  std::vector<Run> runs_;                ///< The steps that were the highest when they came.
  std::set<std::int64_t> out_of_order_;  ///< The other steps.
  std::int64_t highest_ = -1;
  std::int64_t size_ = 0;
};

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

/// The time that a log's timestamps cover. runbench times a launched job with a clock that is never
/// set, so timestamps that cover more than the job's whole time hold a jump of the job's clock.
struct StampedTime {
  double total = 0;
  double longest = 0;

  /// Returns whether the interval is the longest so far.
  bool add(double seconds) {
    total += seconds;
    return seconds > std::exchange(longest, std::max(longest, seconds));
  }

  /// Returns whether the longest interval holds a jump. If the other intervals do not fit either,
  /// the timestamps are of an earlier training, whose log the job has only copied.
  bool has_jump(double wall_seconds) const {
    constexpr double kRounding = 1;
    return total > wall_seconds + kRounding && total - longest <= wall_seconds + kRounding &&
           total - longest > 0;
  }
};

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
    while (resolution_ > 0 && std::fmod(std::round(time * 1000), resolution_) != 0)
      resolution_ = resolution_ > 10 ? resolution_ / 10 : 0;
    if (start_ && time == start_->time) return;
    if (start_ && time > start_->time) {
      // A double holds a date to less than a microsecond, so further digits are rounding errors.
      const double milliseconds = std::round((time - start_->time) * 1e6) / 1e3;
      const std::int64_t steps = step - start_->step;
      const double each = milliseconds / static_cast<double>(records_are_steps ? records_ : steps);
      if (stamped_.add(milliseconds / 1e3)) time_in_longest_ = each;
      for (std::int64_t left = records_ - 1; left >= 0; --left)
        emit(step - left * (steps / records_), each);
    }
    start_ = {step, time};
    records_ = 0;
  }

  /// Leaves the current interval untimed, because the job was restarted during it.
  void interrupt() { start_.reset(); }

  /// Returns the time that was emitted for the records during which the clock jumped, if it did.
  std::optional<double> time_in_jump(double wall_seconds) const {
    return stamped_.has_jump(wall_seconds) ? std::optional(time_in_longest_) : std::nullopt;
  }

  /// Returns the milliseconds to which the timestamps are rounded, or 0 if that is below 10.
  double resolution() const { return resolution_; }

 private:
  struct Start {
    std::int64_t step;
    double time;
  };

  std::optional<Start> start_;  ///< The record at which the clock last advanced.
  std::int64_t records_ = 0;    ///< The number of records since `start_`.
  std::int64_t step_ = -1;      ///< The highest step so far.
  bool has_time_ = false;       ///< Whether a sample of `step_` had a time.
  double resolution_ = 1000;
  StampedTime stamped_;
  double time_in_longest_ = 0;
};

}  // namespace runbench::measure
