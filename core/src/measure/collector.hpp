#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "loader/loaded_plugin.hpp"
#include "measure/explanation.hpp"
#include "measure/pauses.hpp"
#include "measure/rounded_times.hpp"
#include "measure/series.hpp"
#include "measure/steps.hpp"
#include "measure/training_check.hpp"

namespace runbench::measure {

/// Where in the console output training was seen to advance.
struct Progress {
  std::uint64_t new_steps = 0;  ///< The count only grows, even across attempts.
  std::int64_t last_line = 0;   ///< The line of the latest step.
  /// The job has recovered from the errors before this line: a new attempt began, or two new steps
  /// followed. One is not enough, because a rank may finish its step after another has died.
  std::int64_t recovered_line = 0;
  std::int64_t closing_line = 0;
};

/// A place in the console output where a new attempt began, or where the step count went back.
struct Restart {
  std::int64_t recovered_line = 0;  ///< Its value just before the restart.
  std::optional<Failure>
      failure;  ///< The failure that the parser reported for the earlier attempt.
};

/// Collects one parser's output, and keeps only the last attempt.
class Collector final : public loader::SampleSink {
 public:
  struct Attempt {
    // These three are indexed by metric. There are origins only if `attribute_to` is used.
    std::vector<Series> series;
    std::vector<Origins> origins;
    std::vector<StepCount> counts;
    StepSet steps;
    StepTimer timer;
    Series step_times;  ///< They are computed from the timestamps of samples.
    Origins step_time_origins;
    RoundingError rounding;    ///< It is set if `step_times` became the metric.
    double counted_share = 1;  ///< The share of the steps that `step_times` counts, if it is used.
    PauseFinder pauses_of_time{PauseFinder::Speed::milliseconds};
    PauseFinder pauses_of_rate{PauseFinder::Speed::rate};
    TrainingCheck check;
    std::int64_t evaluated_step = -1;  ///< The highest step of an evaluation.
    std::int64_t step_of_evaluated_loss = -1;
    bool has_zero_memory = false;
    std::optional<Failure> failure;  ///< Only the first failure is kept.
    std::optional<std::string> cut_short;
    std::vector<std::string> warnings;
    std::map<std::string, std::string> facts;
    bool complete = false;
  };

  /// See `Description::records_are_steps`. The user has left `warmup` records out of the speeds.
  Collector(bool records_are_steps, int warmup)
      : records_are_steps_(records_are_steps), warmup_(warmup) {}

  /// Names the file that the coming lines are from.
  void begin_file(std::string name, bool is_console);
  /// Keeps this as the origin of the coming samples.
  void attribute_to(std::shared_ptr<const Origin> origin) { origin_ = std::move(origin); }

  void take(std::span<const runbench_sample> samples, std::span<const double> times) override;
  void take(const detail::Event& event) override;
  /// Fails the current attempt, unless it has failed already.
  void fail(FailureKind kind, std::string message, std::string hint, std::int64_t line);
  /// Takes the job's time by runbench's own clock, after the last sample. See `StampedTime`.
  void leave_out_clock_jump(double wall_seconds);
  /// Adds the step times that timestamps gave, unless the parser reported its own. Call it last.
  void add_step_times();

  /// Returns the parser's description of each metric, or only its name, by index.
  const std::vector<Metric>& metrics() const { return metrics_; }
  const Attempt& attempt() const { return attempt_; }
  Attempt& attempt() { return attempt_; }
  const Progress& progress() const { return progress_; }
  std::vector<std::string> warnings() const;
  /// Returns the restarts since the last call.
  std::vector<Restart> take_restarts() { return std::exchange(restarts_, {}); }

 private:
  void count_step(std::int64_t step, std::int64_t line);
  void time_step(std::int64_t step, double time, Phase phase);
  void look_for_pauses(const runbench_sample& sample, std::int64_t step, double time);
  void keep(const runbench_sample& sample, std::int64_t step);
  void take_evaluation(const runbench_sample& sample, std::int64_t step);
  void take_unreadable(const detail::Event& event);
  void fail_if_loss(const runbench_sample& sample);
  void warn(const std::string& message);
  bool has_values(std::string_view metric) const;
  void note_count_going_back();
  void begin_attempt(std::int64_t line);

  bool records_are_steps_;
  int warmup_;
  std::set<std::string> files_;  ///< The name of every file so far, for `file_` to point into.
  std::string_view file_;
  bool is_console_ = true;
  std::shared_ptr<const Origin> origin_;
  std::vector<Metric> metrics_;
  std::map<std::string, std::uint32_t, std::less<>> indices_;  ///< Into `metrics_`.
  std::map<std::string, Metric> described_;
  std::optional<std::uint32_t> step_time_index_;
  std::optional<std::uint32_t> throughput_index_;
  std::optional<std::uint32_t> uncounted_index_;

  Attempt attempt_;
  std::vector<Restart> restarts_;
  Progress progress_;
  std::int64_t newest_step_line_ = 0;
  std::int64_t restart_line_ = 0;  ///< Where the last attempt began, if an earlier one had steps.
};

}  // namespace runbench::measure
