#include "measure/pauses.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace runbench::measure {

void PauseFinder::add_record(std::int64_t step, double speed, double timestamp, int warmup) {
  constexpr std::int64_t kStartingSteps = 5;
  if (step <= latest_step_) return;
  latest_step_ = step;
  if (++records_ == 1) first_step_ = step;
  if (!std::isfinite(timestamp) || !std::isnormal(speed) || speed < 0) return interrupt();
  if (timestamp != std::floor(timestamp)) resolution_ = 0;

  if (previous_ && timestamp > previous_->seconds) stamped_.add(timestamp - previous_->seconds);
  // An evaluation after the first record often includes compilation.
  if (previous_ && records_ > warmup && previous_->step - first_step_ >= kStartingSteps)
    add_interval(*previous_, {step, timestamp}, speed_ == Speed::rate ? 1 / speed : speed / 1000);
  previous_ = {step, timestamp};
  evaluation_.reset();
  uncounted_ = 0;
}

void PauseFinder::add_evaluation(std::int64_t step, double timestamp) {
  if (previous_ && step >= previous_->step && !(evaluation_ && evaluation_->step == step))
    evaluation_ = {step, timestamp};
}

void PauseFinder::interrupt() { previous_.reset(); }

/// Long logs are examined in blocks, so that they need little memory and may change their batch
/// size.
void PauseFinder::add_interval(Moment start, Moment end, double cost_of_step) {
  constexpr double kHour = 3600;
  constexpr std::ptrdiff_t kBlock = 1000;
  Interval interval{end.seconds - start.seconds,
                    cost_of_step * static_cast<double>(end.step - start.step)};
  const bool is_daylight_saving =
      std::abs(interval.seconds - kHour - previous_length_) <= 1 + previous_length_ / 4;
  if (interval.seconds < 0 || is_daylight_saving) return;
  previous_length_ = interval.seconds;
  interval.steps = static_cast<double>(end.step - start.step);
  steps_ += interval.steps;
  interval.cost_of_uncounted = cost_of_step * uncounted_;
  if (evaluation_ && evaluation_->step < end.step && evaluation_->seconds < end.seconds) {
    interval.factor_after_evaluation =
        (end.seconds - evaluation_->seconds) /
        (cost_of_step * static_cast<double>(end.step - evaluation_->step));
  }
  intervals_.push_back(interval);
  if (std::ssize(intervals_) < 2 * kBlock) return;
  add_pauses_in(without_batches(std::span(intervals_).first(kBlock)));
  intervals_.erase(intervals_.begin(), intervals_.begin() + kBlock);
}

/// A coarse clock or a log collector gives several records the same time, or almost. Only the last
/// of them was stamped promptly, so the others are merged with it.
std::vector<PauseFinder::Interval> PauseFinder::without_batches(
    std::span<const Interval> intervals) {
  constexpr double kFarTooShort = 0.01;
  Interval all;
  for (const Interval& one : intervals) all = {all.seconds + one.seconds, all.cost + one.cost};
  std::vector<Interval> merged;
  merged.reserve(intervals.size());
  for (const Interval& one : intervals) {
    if (one.seconds > kFarTooShort * one.cost * all.seconds / all.cost) {
      merged.push_back(one);
    } else if (!merged.empty()) {
      merged.back().seconds += one.seconds;
      merged.back().cost += one.cost;
      merged.back().steps += one.steps;
      merged.back().cost_of_uncounted += one.cost_of_uncounted;
      merged.back().cost_of_lag = one.cost;
    }
  }
  return merged;
}

void PauseFinder::add_pauses_in(const std::vector<Interval>& intervals) {
  constexpr double kRelativeDoubt = 0.05;
  constexpr double kMultipleOfScatter = 4;
  if (intervals.empty()) return;
  std::vector<double> values(intervals.size());
  const auto quantile_of = [&](auto value_of, double share) {
    std::ranges::transform(intervals, values.begin(), value_of);
    const auto index = static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
    std::ranges::nth_element(values, values.begin() + index);
    return values[index];
  };
  const auto own_factor = [](const Interval& one) {
    return one.factor_after_evaluation.value_or(one.seconds / one.cost);
  };
  // A pause can only raise an estimate of the factor, so a low one is right.
  const double factor = speed_ == Speed::rate ? quantile_of(own_factor, 0.25) : 1;

  // No pause makes an interval shorter than its steps, so such intervals show the scatter.
  const auto excess = [&](const Interval& one) {
    const double seconds = one.seconds - factor * one.cost;
    return seconds - std::clamp(seconds, 0.0, factor * one.cost_of_uncounted);
  };
  const double scatter = std::max(-quantile_of(excess, 0.1) - resolution_, 0.0);
  bool follows_pause = false;
  for (const Interval& one : intervals) {
    const double lateness =
        std::max(resolution_, factor * one.cost_of_lag) + kMultipleOfScatter * scatter;
    stamp_error_ = std::max(stamp_error_, lateness);
    const double doubt = lateness + kRelativeDoubt * one.seconds;
    const double pause = excess(one) - (one.factor_after_evaluation ? 0 : doubt);
    elapsed_ += one.seconds;
    unexplained_ += excess(one);
    paused_ += std::max(pause, 0.0);
    if (one.seconds > longest_.seconds)
      longest_ = {one.steps, one.seconds, excess(one), std::max(pause, 0.0)};
    // The rounding of a timestamp between two pauses does not change their sum.
    if (!std::exchange(follows_pause, pause > 0) && pause > 0) rounding_ += resolution_;
  }
}

std::optional<Paused> PauseFinder::finish() {
  if (intervals_.empty()) return std::nullopt;
  add_pauses_in(without_batches(std::exchange(intervals_, {})));
  if (has_jump_ && longest_.seconds >= stamped_.longest) {
    steps_ -= longest_.steps;
    elapsed_ -= longest_.seconds;
    unexplained_ -= longest_.unexplained;
    paused_ -= longest_.paused;
  }
  // A smoothed speed includes a pause late, and a late timestamp shortens the next interval.
  const double paused = std::min(paused_, unexplained_);
  Paused found;
  if (paused > kLeastPause && paused < elapsed_)
    found = {paused / elapsed_, (kLeastPause + rounding_) / elapsed_};
  if (elapsed_ > 0) {
    found.step_rate = steps_ / elapsed_;
    found.error_of_step_rate = (kLeastPause + 2 * stamp_error_) / elapsed_;
  }
  return found;
}

}  // namespace runbench::measure
