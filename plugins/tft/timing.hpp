// TFT's average_ips leaves out the first few steps of each epoch, and its last one.
#pragma once

#include <cstdint>
#include <optional>

#include "runbench/plugin/log_parser.hpp"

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

  void begin_epoch(std::int64_t first_step);
  /// A step is reported once the next shows that it was not the last of its epoch.
  void add(std::int64_t step, Number rate, Samples& out);
  /// Returns the harmonic mean of the timed steps' rates, if there are any.
  std::optional<double> rate() const;
  /// Adds the totals, if there was any step.
  void finish(Samples& out) const;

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

}  // namespace runbench::tft
