#include "timing.hpp"

#include <fmt/format.h>

#include <utility>

namespace runbench::tft {

void Timing::begin_epoch(std::int64_t first_step) {
  epoch_start_ = first_step;
  latest_.reset();
}

void Timing::add(std::int64_t step, Number rate, Samples& out) {
  has_steps_ = true;
  const std::optional<Step> before = std::exchange(latest_, Step{step, rate});
  if (!before || before->number - epoch_start_ < warmup_ || !(before->rate.value > 0)) return;
  ++timed_steps_;
  seconds_per_sample_ += 1 / before->rate.value;
  out.add("items/s", before->rate, {before->number});
  if (batch_) out.add("step_time", {1000 * *batch_ / before->rate.value}, {before->number});
}

std::optional<double> Timing::rate() const {
  if (timed_steps_ == 0) return std::nullopt;
  return static_cast<double>(timed_steps_) / seconds_per_sample_;
}

void Timing::finish(Samples& out) const {
  if (!has_steps_) return;
  out.add("timed_steps", {static_cast<double>(timed_steps_)});
  const std::optional<double> average = rate();
  if (!average) return;
  out.add("recomputed_average_ips", {*average});
  if (timed_steps_ < kFewTimedSteps) {
    out.warn(fmt::format("the throughput rests on only {} timed step{}; {}", timed_steps_,
                         timed_steps_ == 1 ? "" : "s", kSampleMore));
  }
}

}  // namespace runbench::tft
