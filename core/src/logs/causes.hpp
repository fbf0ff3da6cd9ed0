// Decides which errors of a log count, and which of them is the first cause.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "logs/error_rules.hpp"
#include "logs/tracebacks.hpp"

namespace runbench::logs {

/// Collects a log's errors. Its caller reports lines and training's progress in the log's order.
class CauseFinder {
 public:
  /// How far the current attempt had come when a line was printed.
  enum class Stage { starting, training, finished };

  CauseFinder() = default;
  explicit CauseFinder(ErrorMatcher matcher) : matcher_(std::move(matcher)) {}

  const ErrorMatcher& matcher() const { return matcher_; }
  /// Returns whether `examine` needs the next line even if `may_show_error` is false for it.
  bool needs_every_line() const { return tracebacks_.is_active() || has_crashed_in_training(); }
  void examine(std::string_view line, std::int64_t number, Stage stage);
  /// Returns the last error, since the previous call, that a plugin declares to fail the run.
  std::optional<Failure> take_declared() { return std::exchange(declared_, std::nullopt); }

  /// Forgets the errors before this line, because training recovered or a new attempt began.
  void forget_before(std::int64_t line);
  /// Notes that the step count went back. An error that training has not recovered from then counts
  /// as a crash. `declared` is the failure that a parser had reported until then.
  void note_restart(const std::optional<Failure>& declared);

  /// Returns the cause of the first crash in mid-training after which the job started again.
  const std::optional<Failure>& restarted_after() const { return restarted_after_; }
  /// Returns the most likely cause among the errors that were not forgotten.
  std::optional<ErrorMatch> first_cause() const;
  /// Returns the `source` of each of those errors, or nothing if one of them has none.
  std::set<std::string> sources() const;
  /// Returns whether one of those errors ended the job. A line number of 0 stands for no such line.
  bool ends_in_error(std::int64_t step_line, std::int64_t closing_line) const;

 private:
  bool has_crashed_in_training() const;
  void examine_exception(const TracebackLine& line, std::int64_t number, Stage stage);
  void examine_message(const TracebackLine& line);
  ErrorMatch* plain_exception_at(std::int64_t line);
  void add(ErrorMatch match, std::int64_t number, Stage stage);

  ErrorMatcher matcher_;
  TracebackReader tracebacks_;
  std::optional<Failure> declared_;
  std::vector<ErrorMatch> errors_;
  std::map<Severity, std::int64_t> last_lines_;  ///< The latest error of each severity.
  std::int64_t interruption_line_ = 0;           ///< The latest error that interrupted training.
  bool has_job_exited_ = false;
  std::optional<Failure> fatal_cause_;
  std::optional<ErrorMatch> announced_after_;  ///< The crash after which the log says it resumes.
  std::optional<Failure> restarted_after_;
};

}  // namespace runbench::logs
