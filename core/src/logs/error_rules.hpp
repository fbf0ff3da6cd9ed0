// Matches the lines of a log against the known errors.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "logs/known_errors.hpp"

namespace runbench::logs {

/// An error message seen in a log.
struct ErrorMatch {
  Rank rank = Rank::cause;
  Severity severity = Severity::message;
  bool is_stop = false;  ///< See `ErrorRule`.
  Failure failure;
  bool is_termination = false;  ///< A shell reports that SIGTERM ended one of its commands.
};

/// Returns whether `match_error` or a `TracebackReader` may find something in the line. This test
/// is fast, is false for nearly all other lines, and may be called from any thread.
bool may_show_error(std::string_view line);

/// Matches the messages that mean an error wherever they appear.
std::optional<ErrorMatch> match_error(std::string_view line);

/// Matches a line that is known to name an exception, against the rules for exceptions as well.
std::optional<ErrorMatch> match_exception(std::string_view line);

/// Returns a line of a log as a failure's message: valid UTF-8, short, and without rank prefixes.
std::string excerpt(std::string_view line);

}  // namespace runbench::logs
