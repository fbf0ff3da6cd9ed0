// For tests that run real Python software, from an environment that install.sh made.
#pragma once

#include <string>
#include <vector>

#include "support/workspace.hpp"

namespace runbench::test {

/// The interpreter of the environment of that name. Throws if it is not installed: a stack test
/// that was asked for never passes by being skipped.
fs::path stack_python(const std::string& name);

/// The live processes whose command line holds `text`, such as the path of a test's own directory.
std::vector<pid_t> processes_naming(const std::string& text);

}  // namespace runbench::test
