// The error messages that look the same whatever the workload, and what each of them means.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runbench/plugin/failure.hpp"

namespace runbench::logs {

/// An error message seen in a log.
struct ErrorMatch {
  /// Of several errors, the earliest one of the first rank here is the cause.
  enum class Rank {
    root,     ///< Never the result of another error: out of memory, a device fault.
    cause,    ///< An exception, a fatal signal or a time-out.
    symptom,  ///< Often the result of an error elsewhere, as when a peer closes its connection.
    echo,     ///< A report that something else failed.
    unknown,  ///< A traceback whose exception is not in the log.
  };
  /// How sure it is that the error ended the job.
  enum class Severity {
    minor,    ///< It does not count once the job has printed its closing line.
    message,  ///< It does not count if a step or the closing line follows.
    crash,    ///< It does not count if two steps follow, or a step and the closing line.
    death,    ///< A trainer's process has ended, so any later step belongs to a restart.
  };
  Rank rank = Rank::cause;
  Severity severity = Severity::message;
  bool is_stop = false;  ///< The job was told to end, so the errors that follow are echoes.
  Failure failure;
  bool is_termination = false;  ///< A shell reports that SIGTERM ended one of its commands.
};

/// Whether `match_error` or a `TracebackReader` may find something in the line. It is fast, and
/// false for nearly all other lines. Any thread may call it.
bool may_show_error(std::string_view line);

/// Matches the messages that mean an error wherever they appear.
std::optional<ErrorMatch> match_error(std::string_view line);

/// Matches a line that is known to name an exception, for which more wordings are unambiguous.
std::optional<ErrorMatch> match_exception(std::string_view line);

/// Returns a line of a log as a failure's message: valid UTF-8, short, and without rank prefixes.
std::string excerpt(std::string_view line);

}  // namespace runbench::logs
