#include "time_unit.hpp"

#include <algorithm>
#include <cmath>

namespace runbench::general {
namespace {

constexpr double kMilliseconds = 1000;
/// An estimate, or a time that includes other work, may differ by this factor from the steps' time.
constexpr double kRoughly = 4;

}  // namespace

void TimeUnit::add(const Entry& entry, double time, double steps, bool is_one_step) {
  const Sums sums{time * steps, is_one_step ? time * steps : time};
  all_.add(sums);
  steps_ += steps;
  shortest_ = std::min(time, shortest_.value_or(time));
  if (const std::optional<double> rate = entry[Quantity::throughput]; rate > 0)
    work_ = *rate * time / kMilliseconds;

  const std::optional<double> clock = entry[Quantity::clock];
  const std::optional<double> eta = entry[Quantity::eta];
  follow(clock_, clock ? std::optional(*clock * kMilliseconds) : std::nullopt, sums, true);
  follow(elapsed_, entry[Quantity::elapsed], sums, false);
  follow(eta_, eta, sums, false);
  const Sums step{time, sums.by_record / steps};
  if (const std::optional<double> pace = entry[Quantity::pace])
    vote(nearest(step, *pace, kRoughly));
  // In a log of epochs, the eta may cover only the current one.
  const double left =
      entry[Quantity::planned_steps].value_or(0) - entry[Quantity::step].value_or(0);
  if (eta && left > 0 && !entry[Quantity::epoch]) vote(nearest(step, *eta / left, kRoughly));
}

/// A timer that shows only whole seconds is read once it has moved by two of them.
void TimeUnit::follow(Timer& timer, std::optional<double> reading, const Sums& sums,
                      bool is_clock) {
  if (!reading) return;
  if (!timer.reading) {
    timer.reading = reading;
    return;
  }
  timer.sums.add(sums);
  const double elapsed = std::abs(*reading - *timer.reading);
  if (elapsed > kMilliseconds || std::fmod(elapsed, kMilliseconds) != 0) {
    vote(nearest(timer.sums, elapsed, is_clock ? INFINITY : kRoughly));
  } else if (is_clock && timer.sums.by_record > kRoughly * (elapsed + kMilliseconds)) {
    vote(AssumedUnit::milliseconds);
  } else {
    return;
  }
  timer = {reading};
}

AssumedUnit TimeUnit::nearest(const Sums& sums, double elapsed, double tolerance) {
  const auto factor = [&](double sum) { return std::max(sum / elapsed, elapsed / sum); };
  const double seconds = std::min(factor(sums.by_step), factor(sums.by_record));
  const double milliseconds =
      std::min(factor(sums.by_step / kMilliseconds), factor(sums.by_record / kMilliseconds));
  if (!(std::min(seconds, milliseconds) < tolerance)) return AssumedUnit::unknown;
  // The two are equal for 1000 steps a record, and then give the same time for a step.
  constexpr double kRounding = 1.01;
  return seconds <= kRounding * milliseconds ? AssumedUnit::seconds : AssumedUnit::milliseconds;
}

void TimeUnit::vote(AssumedUnit unit) {
  if (unit != AssumedUnit::unknown) lead_of_seconds_ += unit == AssumedUnit::seconds ? 1 : -1;
}

AssumedUnit TimeUnit::by_timers() const {
  if (lead_of_seconds_ == 0) return AssumedUnit::unknown;
  return lead_of_seconds_ > 0 ? AssumedUnit::seconds : AssumedUnit::milliseconds;
}

AssumedUnit TimeUnit::by_step_time(double step_time) const {
  return nearest(all_, step_time * steps_, kRoughly);
}

AssumedUnit TimeUnit::by_total_time(double total) const { return nearest(all_, total, kRoughly); }

/// No training step takes under 50 µs.
AssumedUnit TimeUnit::by_size(double customary_limit, const Slot* rate) const {
  constexpr double kShortestStep = 0.05;
  if (shortest_ < kMilliseconds * kShortestStep) return AssumedUnit::seconds;
  if (rate != nullptr && work_ > 0) {
    const bool counts_tokens = rate->unit.starts_with("tokens") || rate->unit.starts_with("words");
    if (work_ / kMilliseconds < (counts_tokens ? 64 : 0.9)) return AssumedUnit::seconds;
  }
  return shortest_ < kMilliseconds * customary_limit ? AssumedUnit::customary_seconds
                                                     : AssumedUnit::unknown;
}

}  // namespace runbench::general
