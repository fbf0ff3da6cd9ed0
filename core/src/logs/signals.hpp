// The signals that end jobs: how logs spell them, and what to do about each.
#pragma once

#include <span>
#include <string_view>

namespace runbench::logs {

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
