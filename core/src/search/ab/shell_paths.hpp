// Follows the variables and the `cd` commands of shell scripts, to learn which files they use.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "system/environment.hpp"

namespace runbench::search {

/// All paths are absolute.
struct ShellPaths {
  std::set<std::filesystem::path> files;  ///< The existing files that the scripts name.
  /// The entries that they give PYTHONPATH, and the directories of the Python files that they name.
  std::set<std::filesystem::path> import_directories;
  /// The site-packages directories of the environments that they activate or name.
  std::set<std::filesystem::path> sites;
};

/// Reads the texts, and the scripts that they name, without running anything. The result is
/// approximate: every branch counts as taken, and the output of a command counts as `.`.
ShellPaths find_shell_paths(const std::vector<std::string>& texts, system::Environment variables,
                            const std::filesystem::path& cwd);

}  // namespace runbench::search
