// Decides which errors of a log count, and which of them is the first cause.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "logs/error_rules.hpp"
#include "logs/tracebacks.hpp"

namespace runbench::logs {

/// Collects a log's errors. Its caller reports lines and training's progress in the log's order.
class CauseFinder {
 public:
  /// How far the current attempt had come when a line was printed.
  enum class Stage { starting, training, finished };

  /// Whether `examine` needs the next line even if `may_show_error` is false for it.
  bool needs_every_line() const { return tracebacks_.is_active(); }
  void examine(std::string_view line, std::int64_t number, Stage stage);

  /// Training went on after the errors before this line, or a new attempt began there.
  void forget_before(std::int64_t line);
  /// The step count went back, which makes a crash of any error that training has not outlasted.
  /// `declared` is what a parser had found wrong until then.
  void note_restart(const std::optional<Failure>& declared);

  /// The cause of the first crash in mid-training after which the job started again.
  const std::optional<Failure>& restarted_after() const { return restarted_after_; }
  /// The error to blame among those that were not forgotten.
  std::optional<ErrorMatch> first_cause() const;
  /// Whether one of those errors ended the job, given its last step and its closing line, or 0.
  bool ends_in_error(std::int64_t step_line, std::int64_t closing_line) const;
  /// Whether those errors are all a shell's reports of SIGTERM, of which the last is on that line.
  bool has_only_terminations_up_to(std::int64_t line) const;

 private:
  void examine_exception(const TracebackLine& line, std::int64_t number, Stage stage);
  void examine_message(const TracebackLine& line);
  ErrorMatch* plain_exception_at(std::int64_t line);
  void add(ErrorMatch match, std::int64_t number, Stage stage);
  std::int64_t last_line_of(ErrorMatch::Severity severity) const;

  TracebackReader tracebacks_;
  std::vector<ErrorMatch> errors_;
  std::array<std::int64_t, 4> last_lines_{};  ///< Of the latest error of each severity.
  std::int64_t interruption_line_ = 0;        ///< Of the latest error that interrupted training.
  std::optional<Failure> cause_of_death_;
  std::optional<Failure> restarted_after_;
};

}  // namespace runbench::logs
