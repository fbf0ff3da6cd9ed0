// The cap of `max_steps`, as a log shows it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "loader/loaded_plugin.hpp"

namespace runbench::measure {

/// A run that was ended after `max_steps` has this fact, whose value is that number.
constexpr const char* kMaxStepsFact = "max_steps";

/// Where a log reaches the cap.
struct CapPoint {
  std::int64_t last_step = 0;  ///< The last step to keep, as the parser numbers them.
  bool is_passed = false;      ///< A later step has begun, so all of `last_step` has been logged.
};

/// Stands between a parser and its collector. While a job runs, it finds the point at which the log
/// reaches the cap. Once that point is known, it drops the parser's output after it.
class StepCap final : public loader::SampleSink {
 public:
  StepCap(loader::SampleSink& collector, std::optional<std::int64_t> last_step)
      : collector_(collector), last_step_(last_step) {}

  void take(std::span<const runbench_sample> samples, std::span<const double> times) override;
  void take(const detail::Event& event) override;
  /// Takes a line after the parser has, to follow the job's progress bar.
  void follow_bar(std::string_view line);
  /// Call this before the parser's `finish`, whose summary covers only the lines that were kept.
  void end_input();

  /// Returns nothing until the job has taken this many steps.
  std::optional<CapPoint> find(std::int64_t max_steps) const;

  /// These tell whether the output has come as far as the last step, and beyond it.
  bool is_reached() const { return is_passed_ || (last_step_ && highest_ >= *last_step_); }
  bool is_passed() const { return is_passed_; }

 private:
  bool keeps(const runbench_sample& sample);
  void note_step(std::int64_t step);
  void pass_on_failure();

  loader::SampleSink& collector_;
  std::optional<std::int64_t> last_step_;
  bool is_passed_ = false;
  bool has_ended_ = false;
  std::int64_t kept_line_ = 0;  ///< The line of the latest step that was kept.
  /// A failure waits for the samples of its line, which may show that it comes after the cap.
  std::optional<detail::Event> failure_;

  std::int64_t first_ = -1;
  std::int64_t second_ = -1;
  std::int64_t highest_ = -1;

  double bar_total_ = 0;
  /// For each count that the training bar has shown, the highest step that was logged by then.
  std::map<std::int64_t, std::int64_t> steps_by_count_;
};

}  // namespace runbench::measure
