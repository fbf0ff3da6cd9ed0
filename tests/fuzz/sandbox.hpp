// Keeps the targets from the rest of the machine.
#pragma once

#include <string_view>

#include "runbench/registry.hpp"

namespace runbench::fuzz {

/// Moves into a temporary directory, empties the environment, and forbids programs and sockets.
void enter_sandbox();

/// With the bundled plugins loaded.
Registry& registry();

/// Empties the working directory, and writes the files that the input holds, each after a line
/// `==> PATH <==`. Throws `Error` if any might name something outside that directory.
void unpack(std::string_view input);

/// Throws `Error` if the text might be a path that leads out of the working directory.
void refuse_outside_paths(std::string_view text);

}  // namespace runbench::fuzz
