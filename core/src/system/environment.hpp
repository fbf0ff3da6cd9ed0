#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace runbench::system {

using Environment = std::map<std::string, std::string, std::less<>>;

Environment current_environment();

/// The variable's value. As in a script's `${NAME:-default}`, an empty one counts as unset.
std::optional<std::string> variable(const std::string& name);

/// The executable that a shell in `cwd`, with that environment's PATH, would start.
std::optional<std::filesystem::path> find_program(const std::string& name, const Environment& env,
                                                  const std::filesystem::path& cwd = ".");

}  // namespace runbench::system
