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
#include "measure/series.hpp"
#include "measure/step_count.hpp"
#include "measure/step_set.hpp"
#include "measure/step_timer.hpp"
#include "measure/training_check.hpp"

namespace runbench::measure {

/// Where in the console output training was seen to advance.
struct Progress {
  std::uint64_t new_steps = 0;  ///< Only ever grows, even across attempts.
  std::int64_t last_line = 0;   ///< Of the latest step.
  /// Errors before this line are behind the job: a new attempt began, or two new steps followed.
  /// One is not enough, since another rank may finish its step after the first has died.
  std::int64_t recovered_line = 0;
  std::int64_t closing_line = 0;
};

/// A place in the console output where a new attempt began, or where the step count went back.
struct Restart {
  std::int64_t recovered_line = 0;  ///< As it was just before.
  std::optional<Failure> failure;   ///< What the parser had found wrong with the earlier attempt.
};

/// Gathers one parser's output. It keeps the last attempt alone.
class Collector final : public loader::SampleSink {
 public:
  struct Attempt {
    std::vector<Series> series;     ///< By metric index.
    std::vector<Origins> origins;   ///< Likewise, if `attribute_to` was used.
    std::vector<StepCount> counts;  ///< Likewise.
    StepSet steps;
    StepTimer timer;
    Series step_times;  ///< From the timestamps of samples.
    Origins step_time_origins;
    TrainingCheck check;
    std::int64_t evaluated_step = -1;  ///< The highest step of an evaluation.
    bool has_zero_memory = false;
    std::optional<Failure> failure;  ///< The first.
    std::optional<std::string> cut_short;
    std::vector<std::string> warnings;
    std::map<std::string, std::string> facts;
    bool complete = false;
  };

  /// See `Description::records_are_steps`.
  explicit Collector(bool records_are_steps) : records_are_steps_(records_are_steps) {}

  /// Names the file that the coming lines are from.
  void begin_file(std::string name, bool is_console);
  /// Keeps this as the origin of the coming samples.
  void attribute_to(std::shared_ptr<const Origin> origin) { origin_ = std::move(origin); }

  void take(std::span<const runbench_sample> samples, std::span<const double> times) override;
  void take(const detail::Event& event) override;
  /// Adds the step times that timestamps gave, unless the parser reported its own. Call it last.
  void add_step_times();

  /// By metric index: what the parser said of each, or just its name.
  const std::vector<Metric>& metrics() const { return metrics_; }
  const Attempt& attempt() const { return attempt_; }
  Attempt& attempt() { return attempt_; }
  const Progress& progress() const { return progress_; }
  std::vector<std::string> warnings() const;
  /// Those since the last call.
  std::vector<Restart> take_restarts() { return std::exchange(restarts_, {}); }

 private:
  void count_step(std::int64_t step, std::int64_t line);
  void time_step(std::int64_t step, double time, Phase phase);
  void keep(const runbench_sample& sample, std::int64_t step);
  void take_evaluation(const runbench_sample& sample, std::int64_t step);
  void take_unreadable(const detail::Event& event);
  void check_loss(const runbench_sample& sample);
  void warn(const std::string& message);
  bool has_values(std::string_view metric) const;
  void fail(FailureKind kind, std::string message, std::string hint, std::int64_t line);
  void note_count_going_back();
  void begin_attempt(std::int64_t line);

  bool records_are_steps_;
  std::set<std::string> files_;  ///< The name of every file so far, for `file_` to point into.
  std::string_view file_;
  bool is_console_ = true;
  std::shared_ptr<const Origin> origin_;
  std::vector<Metric> metrics_;
  std::map<std::string, std::uint32_t, std::less<>> indices_;  ///< Into `metrics_`.
  std::map<std::string, Metric> described_;

  Attempt attempt_;
  std::vector<Restart> restarts_;
  Progress progress_;
  std::int64_t newest_step_line_ = 0;
  std::int64_t restart_line_ = 0;  ///< Of the last attempt, if it replaced one that had steps.
};

}  // namespace runbench::measure
