// Matches the lines of a log against the known errors, and those that plugins declare.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "logs/known_errors.hpp"

namespace runbench::logs {

/// An error message seen in a log.
struct ErrorMatch {
  Rank rank = Rank::cause;
  Severity severity = Severity::message;
  bool is_stop = false;  ///< See `ErrorRule`.
  Failure failure;
  bool is_termination = false;  ///< A shell reports that SIGTERM ended one of its commands.
  bool fails_run = false;       ///< A plugin declares that the run fails even if training goes on.
  /// The file of a traceback's first frame. It is empty for a shell's report that is only the name
  /// of a signal, and absent for any other error.
  std::optional<std::string> source;
};

struct RuleSet;

/// Tries a plugin's patterns first, and then the known errors. Any thread may use it.
class ErrorMatcher {
 public:
  ErrorMatcher() = default;
  /// Throws an `Error` if a pattern or its message is not valid.
  explicit ErrorMatcher(std::vector<ErrorPattern> declared);

  /// Returns whether `match_error` or a `TracebackReader` may find something in the line. This test
  /// is fast, and is false for nearly all other lines.
  bool may_show_error(std::string_view line) const;

  /// Matches the messages that mean an error wherever they appear.
  std::optional<ErrorMatch> match_error(std::string_view line) const;

  /// Matches a line that is known to name an exception, against the rules for exceptions as well.
  std::optional<ErrorMatch> match_exception(std::string_view line) const;

  /// Matches a line of a traceback's frames.
  std::optional<ErrorMatch> match_source_code(std::string_view line) const;

 private:
  std::optional<ErrorMatch> match_declared(std::string_view line, bool is_source_code) const;

  std::vector<ErrorPattern> declared_;
  std::shared_ptr<const RuleSet> compiled_;  ///< It is null if nothing is declared.
};

/// Returns a line of a log as a failure's message: valid UTF-8, short, and without rank prefixes.
std::string excerpt(std::string_view line);

}  // namespace runbench::logs
