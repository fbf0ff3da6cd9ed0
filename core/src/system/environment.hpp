#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace runbench::system {

using Environment = std::map<std::string, std::string, std::less<>>;

Environment current_environment();

/// Returns the variable's value. An empty value counts as unset, as in `${NAME:-default}`.
std::optional<std::string> variable(const std::string& name);

/// Returns the executable that a shell in `cwd` would find with that environment's PATH.
std::optional<std::filesystem::path> find_program(const std::string& name, const Environment& env,
                                                  const std::filesystem::path& cwd = ".");

/// Returns the directory `runbench/` beside the library, which holds the supervisor and `plugins/`.
const std::filesystem::path& private_directory();

}  // namespace runbench::system
