#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "system/environment.hpp"

namespace runbench::system {

/// Returns this process's environment without the variables that git sets for a hook, which would
/// make every git command use the hook's repository.
Environment git_environment();

/// Returns git's output without its last newline, or nothing if git is missing or fails.
std::optional<std::string> ask_git(const std::filesystem::path& directory,
                                   std::vector<std::string> arguments);

}  // namespace runbench::system
