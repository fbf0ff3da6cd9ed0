// The error messages and signals that look the same for every workload, and what each of them
// means.
#pragma once

#include <span>

#include <string_view>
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

/// A signal that ends jobs, with its spellings in logs.
struct FatalSignal {
  enum class Source {
    fault,    ///< The process caused it or reached a kernel limit, so the signal is the cause.
    abort,    ///< The process raised it, and has usually printed the cause just before.
    outside,  ///< A user, a terminal, a scheduler or a launcher sent it.
  };
  int number;
  std::string_view name;         ///< Such as "SIGSEGV".
  std::string_view description;  ///< As bash, dash, srun and mpirun print it.
  std::string_view in_zsh;
  Source source;
  std::string_view hint;
};

std::span<const FatalSignal> fatal_signals();

/// Finds a signal by its number, its name or either description, or by the exit code that a shell
/// gives it, such as 137. Returns null if there is none.
const FatalSignal* find_signal(std::string_view spelling);

}  // namespace runbench::logs
