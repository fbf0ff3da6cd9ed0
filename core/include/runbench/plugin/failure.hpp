#pragma once

#include <cstdint>
#include <string>

namespace runbench {

/// Later releases may add kinds. A plugin that was built before them sees those as `exit`.
enum class FailureKind {
  oom,
  diverged,
  collective,
  device,
  usage,  ///< The job refused its arguments, or did not do what they asked.
  timeout,
  stalled,
  cancelled,
  no_metrics,
  exit,  ///< Any other error.
};

/// The first cause of a failure, as opposed to the errors that follow from it.
struct Failure {
  FailureKind kind = FailureKind::exit;
  std::string message;
  std::string hint;
  std::string file;       ///< The log. Its path is relative to the result directory, if any.
  std::int64_t line = 0;  ///< 0 if no line shows the cause.
};

/// An error message that is particular to one format. The core matches it against each line of the
/// console output, before its own patterns, and ignores the source code that a traceback shows.
struct ErrorPattern {
  enum class Role {
    /// The message names the cause if the run fails. It does not count if training goes on.
    cause,
    /// The message fails the run even if training goes on, unless the job starts again.
    fatal,
    /// A launcher reports that the job has died. Any earlier error is named as the cause instead.
    consequence,
  };

  /// A regular expression in RE2's syntax. Each alternative should have six literal characters in a
  /// row, or else logs are read much more slowly.
  std::string pattern;
  FailureKind kind = FailureKind::exit;
  std::string hint;
  Role role = Role::cause;
  /// The failure's message, in which `\0` stands for the matched text and `\1` for the first group.
  /// If it is empty, the message is the line.
  std::string message;
  bool in_source_code = false;  ///< It matches the source code in a traceback, and nothing else.
};

}  // namespace runbench
