// Starts each program of a job so that it cannot write to the linked data, or refuses to start it.
#pragma once

#include "path.hpp"
#include "words.hpp"

namespace runbench::copy_on_write {

inline const char* name_of(const char* program) {
  const char* slash = std::strrchr(program, '/');
  return slash == nullptr ? program : slash + 1;
}

bool is_program(const char* path);

/// Searches for a name without a slash as `execvp` does.
Path find_program(const char* name);

/// Adds this library to the process's own environment if the job has taken it out. Unlike the other
/// functions, this one may use the heap.
void restore_library_variables();

/// Protects the data from the program, and calls `start`, which replaces this process. Where that
/// is impossible, it records the program's name and ends the process.
int execute(const char* program, Strings argv, Strings environment, Start start);

/// Does the same for a new process. The protection must not bind the caller, so a program that
/// needs any goes through `start_shell`, and the shell then calls `execute`.
int spawn(const char* program, Strings argv, Strings environment, Start start, Start start_shell);

}  // namespace runbench::copy_on_write
