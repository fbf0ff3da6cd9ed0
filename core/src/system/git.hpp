#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "system/environment.hpp"

namespace runbench::system {

/// This process's environment, less the variables by which a git hook names its own repository
/// whatever the directory is.
Environment git_environment();

/// The answer without its last newline; nothing if git is missing or fails.
std::optional<std::string> ask_git(const std::filesystem::path& directory,
                                   std::vector<std::string> arguments);

}  // namespace runbench::system
