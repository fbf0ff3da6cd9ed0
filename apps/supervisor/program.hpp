// What the supervisor finds out about a job's program before it starts it.
#pragma once

#include <string>

namespace runbench::supervisor {

/// Searches PATH as `execvp` does, and returns an empty string if there is no such file. `execvp`
/// itself would hand a file of an unknown format to a shell.
std::string find_program(const std::string& name);

/// Returns how many `Terminated` lines the command prints when it is healthy. dash prints that line
/// for a helper that a script ends with `kill $!; wait $!`, and the very same line for a trainer
/// that SIGTERM ends, so only the script shows how many to expect.
int count_expected_terminations(char** argv);

}  // namespace runbench::supervisor
