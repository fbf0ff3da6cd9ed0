#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "runbench/plugin/log_parser.hpp"

namespace runbench::torchtitan {

/// Finds the share of the elapsed time that `tps` leaves out. The core takes that share off the
/// sustained throughput.
///
/// torchtitan restarts its timer after each record, also after that of a validation. So `tps` lacks
/// validations, a checkpoint just before one, and the time of writing metrics to a tracker. Every
/// step has the same number of tokens, so `tps` shows how long the steps between two records took,
/// and the rest of the time between their timestamps was a pause.
class Pauses {
 public:
  struct Moment {
    std::int64_t step = 0;
    double seconds = 0;
  };

  void add_validation(Moment at) {
    if (previous_ && at.step >= previous_->step && !(validation_ && validation_->step == at.step))
      validation_ = at;
  }

  /// Takes the first record of a step. A pause just before it counts unless `is_warmup` is set.
  void add_step(Moment at, double rate, bool is_warmup) {
    constexpr std::size_t kMostEstimates = 1000;
    if (previous_ && rate > 0 && at.seconds > previous_->seconds) {
      const Moment timer_start = validation_.value_or(*previous_);
      const auto timed_steps = static_cast<double>(at.step - timer_start.step);
      if (timed_steps > 0 && at.seconds > timer_start.seconds &&
          tokens_per_step_.size() < kMostEstimates)
        tokens_per_step_.push_back(rate * (at.seconds - timer_start.seconds) / timed_steps);
      if (!is_warmup) add_interval(at, rate);
    }
    previous_ = at;
    validation_.reset();
  }

  void report(Samples& out) {
    if (tokens_per_step_.empty()) return;
    // A pause that the log does not show can only raise an estimate, so a low one is right.
    const auto tokens = tokens_per_step_.begin() + (std::ssize(tokens_per_step_) - 1) / 4;
    std::ranges::nth_element(tokens_per_step_, tokens);
    double paused = 0;
    for (const Interval& interval : intervals_)
      paused += std::max(interval.certain_seconds - *tokens * interval.steps_over_rate, 0.0);
    if (paused <= 0) return;
    out.describe({.name = "pause_share",
                  .unit = "%",
                  .better = Better::lower,
                  .summary = Summary::mean,
                  .detail = true});
    out.add("pause_share", {100 * paused / seconds_});
  }

 private:
  /// The time between two records. A long log has millions of these, so they are small.
  struct Interval {
    float certain_seconds = 0;  ///< Its length, less what inexact timestamps could explain.
    float steps_over_rate = 0;
  };

  /// A gap with no validation in it must be large to count, since a clock may show whole seconds.
  void add_interval(Moment end, double rate) {
    const double seconds = end.seconds - previous_->seconds;
    const double doubt = validation_ ? 0.01 : 1 + seconds / 20;
    seconds_ += seconds;
    if (seconds <= doubt) return;
    const auto steps = static_cast<double>(end.step - previous_->step);
    intervals_.push_back({static_cast<float>(seconds - doubt), static_cast<float>(steps / rate)});
  }

  std::optional<Moment> previous_;    ///< The latest record of a training step.
  std::optional<Moment> validation_;  ///< The latest validation since that record.
  std::vector<double> tokens_per_step_;
  std::deque<Interval> intervals_;
  double seconds_ = 0;
};

}  // namespace runbench::torchtitan
