// Protects the user's data from programs that this library has no effect on, such as static ones.
#pragma once

#include "path.hpp"

namespace runbench::copy_on_write {

/// Searches `PATH` for a name without a slash.
Path find_program(const char* name);

/// Returns whether `confine` must be called before the program starts. It records any program that
/// bypasses the library, since runbench must then look for changed data itself.
bool needs_confinement(const char* program, char* const* argv);

/// Moves this process into a mount namespace in which the linked data is read-only. Where the
/// system does not allow that, it replaces the links that the arguments name with copies.
void confine(char* const* argv);

/// Returns whether this process is in such a namespace.
bool is_confined();

}  // namespace runbench::copy_on_write
