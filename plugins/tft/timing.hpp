// TFT's average_ips leaves out the first few steps of each epoch, and its last one.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "runbench/plugin/log_parser.hpp"
#include "runbench/plugin/parsing/numbers.hpp"

namespace runbench::tft {

constexpr int kWarmupBefore2023 = 1;
constexpr int kWarmupSince2023 = 3;

/// An average over fewer steps than this draws a warning.
constexpr int kFewTimedSteps = 5;

constexpr const char* kSampleMore =
    "sample more with --sample-data (such as 1000000,5000), or use a smaller batch";

/// Follows a run's rates, and reports on those that TFT timed.
class Timing {
 public:
  /// `batch` is the samples in one step on all GPUs, if that is known.
  explicit Timing(int warmup = kWarmupSince2023, std::optional<double> batch = {})
      : warmup_(warmup), batch_(batch) {}

  void begin_epoch(std::int64_t first_step) {
    epoch_start_ = first_step;
    latest_.reset();
  }

  /// A step is reported once the next shows that it was not the last of its epoch.
  void add(std::int64_t step, Number rate, Samples& out) {
    has_steps_ = true;
    const std::optional<Step> before = std::exchange(latest_, Step{step, rate});
    if (!before || before->number - epoch_start_ < warmup_ || !(before->rate.value > 0)) return;
    ++timed_steps_;
    seconds_per_sample_ += 1 / before->rate.value;
    out.add("items/s", before->rate, {before->number});
    if (batch_) out.add("step_time", {1000 * *batch_ / before->rate.value}, {before->number});
  }

  /// Returns the harmonic mean of the timed steps' rates, if there are any.
  std::optional<double> rate() const {
    if (timed_steps_ == 0) return std::nullopt;
    return static_cast<double>(timed_steps_) / seconds_per_sample_;
  }

  /// Adds the totals, if there was any step.
  void finish(Samples& out) const {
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

 private:
  struct Step {
    std::int64_t number = 0;
    Number rate;
  };

  int warmup_;
  std::optional<double> batch_;
  std::int64_t epoch_start_ = 0;
  std::optional<Step> latest_;
  bool has_steps_ = false;
  std::int64_t timed_steps_ = 0;
  double seconds_per_sample_ = 0;  ///< The sum over the timed steps.
};

/// Times the steps of a model by the times of its records. The core cannot do that from
/// `Samples::Point::time`, because it sees places such as "0,25" only as records numbered in order.
class StepClock {
 public:
  /// The last number of a `place` such as "0,25" counts the steps, and starts again in each epoch.
  /// The time until the end of the first `warmup` records is left out.
  void add(std::string_view place, double seconds, int warmup = 0) {
    const std::size_t start = place.rfind(',') + 1;
    const std::optional<Number> count = scan::plain_number(place.substr(start));
    if (!count) return;
    const Record before =
        std::exchange(latest_, {std::string(place.substr(0, start)), count->value, seconds});
    if (++records_ <= warmup) return;
    if (before.epoch != latest_.epoch || before.count >= latest_.count || before.seconds > seconds)
      return;
    steps_ += latest_.count - before.count;
    seconds_ += seconds - before.seconds;
  }

  void finish(Samples& out) const {
    if (seconds_ == 0) return;
    out.add("step_time", {1000 * seconds_ / steps_});
    out.fact("field.step_time", "timestamps");
  }

  /// A model's own speed may leave out the time spent waiting for data, as TFT's does.
  void add_step_rate(Samples& out) const {
    if (seconds_ == 0) return;
    out.describe({.name = "sustained_step_rate",
                  .unit = "steps/s",
                  .better = Better::higher,
                  .detail = true});
    out.add("sustained_step_rate", {steps_ / seconds_});
    out.describe({.name = "stamped_time", .unit = "s", .detail = true});
    out.add("stamped_time", {seconds_});
  }

 private:
  struct Record {
    std::optional<std::string> epoch;
    double count = 0;
    double seconds = 0;
  };

  std::int64_t records_ = 0;
  Record latest_;
  double steps_ = 0;
  double seconds_ = 0;
};

}  // namespace runbench::tft
