#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runbench/plugin/log_parser.hpp"
#include "runbench/plugin/parsing/record.hpp"

namespace runbench::probe {

constexpr const char* kThroughput = "throughput";
constexpr const char* kStepTime = "step_time";
constexpr const char* kDataWait = "data_wait";
constexpr const char* kPauseTime = "pause_time";
constexpr const char* kFinalEvaluationTime = "final_evaluation_time";
constexpr const char* kLoss = "loss";
constexpr const char* kPeakMemory = "peak_memory";

/// Returns whether the line is the one with which a process begins its records.
bool is_header(std::string_view line);

/// Collects the records of a job's processes, and turns them into the samples of one run.
///
/// Processes of the same rank, such as the stages of a script, continue each other's steps.
class Job {
 public:
  /// Takes the next line. Lines before the first header are ignored.
  void add(std::string_view line);
  /// Makes `report` give this failure in place of figures. Only the first reason is kept.
  void refuse(std::string reason);

  /// Emits the figures, unless `with_figures` is false, and whatever else the records say.
  void report(Samples& out, bool with_figures) const;

 private:
  /// Times are in ms, and a value is NaN if the step has none.
  struct Step {
    double time = NAN;
    double wait = NAN;
    double samples = NAN;
    double loss = NAN;
    bool has_loss = false;
    std::uint8_t pause_signs = 0;
  };
  using Steps = std::vector<Step>;

  struct Process {
    std::int64_t rank = 0;
    bool is_worker = false;  ///< Its parent may kill it when its work is done.
    bool has_ended = false;  ///< It has recorded a normal end.
  };

  void add_record(std::string_view line);
  void begin_process();
  void add_step(std::int64_t number);
  void add_device_time(std::int64_t number);
  void add_loss(std::int64_t number);
  Step& recorded_step(std::int64_t number);
  double amount(std::string_view key) const;

  const Steps& longest_rank() const;
  std::size_t step_count() const;
  std::vector<bool> find_pauses() const;
  std::optional<double> samples_per_step(const std::vector<bool>& is_pause) const;
  void report_times(Samples& out, const std::vector<bool>& is_pause) const;
  void report_pauses(Samples& out, const std::vector<bool>& is_pause) const;
  void report_waits(Samples& out, const std::vector<bool>& is_pause) const;
  void report_ranks(Samples& out, const std::vector<bool>& is_pause) const;
  void report_losses(Samples& out) const;
  void report_training(Samples& out) const;
  void report_ending(Samples& out) const;

  scan::Record record_;
  std::map<std::int64_t, Steps> ranks_;
  Steps* current_ = nullptr;       ///< The steps of the rank whose records are being read.
  std::size_t earlier_steps_ = 0;  ///< Those that earlier processes of that rank took.
  std::size_t total_steps_ = 0;
  std::optional<std::int64_t> max_steps_;
  std::optional<std::string> divergence_;
  std::optional<std::string> refusal_;
  std::vector<Process> processes_;
  std::string torch_version_;
  double peak_bytes_ = 0;
  double final_evaluation_ = 0;  ///< The longest of any process, in ms.
  double counted_steps_ = 0;     ///< The most of any process that did not time its steps.
  std::size_t processes_without_gradient_ = 0;
  std::size_t processes_without_update_ = 0;
  std::string no_update_;  ///< Why one of them updated nothing.
  bool has_gradient_ = false;
  bool lacks_optimizer_ = false;
};

}  // namespace runbench::probe
