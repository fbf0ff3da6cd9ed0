// The error messages that look the same for every workload, and what each of them means.
#pragma once

#include <span>

#include "runbench/plugin/failure.hpp"

namespace runbench::logs {

/// Of several errors, the cause is the earliest one that has the first of these ranks.
enum class Rank {
  root,         ///< It is never the result of another error: out of memory, or a device fault.
  cause,        ///< It is an exception, a fatal signal or a time-out.
  symptom,      ///< It often results from an error elsewhere, as when a peer closes its connection.
  consequence,  ///< It only reports that something else failed.
  unknown,      ///< It is a traceback whose exception is not in the log.
};

/// How certain it is that an error ended the job.
enum class Severity {
  minor,    ///< It does not count once the job has printed its closing line.
  message,  ///< It does not count if a step or the closing line follows.
  crash,    ///< It does not count if two steps follow, or a step and the closing line.
  fatal,    ///< A trainer's process has ended, so any later step belongs to a restart.
};

struct ErrorRule {
  FailureKind kind;
  Rank rank;
  const char* pattern;  ///< A capturing group holds a signal, which then gives the rank and hint.
  const char* hint = "";
  Severity severity = Severity::message;
  bool is_stop = false;  ///< The job was told to stop, so later errors are consequences.
};

/// Returns the rules for messages that mean an error wherever they appear.
std::span<const ErrorRule> message_rules();

/// Returns the rules for words that also appear in warnings, and so count only in an exception.
std::span<const ErrorRule> exception_rules();

}  // namespace runbench::logs
