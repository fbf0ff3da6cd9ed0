#pragma once

#include <filesystem>
#include <string>

#include "runbench/plugin/value.hpp"

namespace runbench::formats {

/// A workload that is one folder of a larger repository.
struct Project {
  std::string repository;  ///< The name that messages use.
  std::string folder;      ///< The path from the top of the repository.
  std::string landmark;    ///< A file in the folder. With a trailing slash, it is a directory.
};

/// Returns the project's folder. `root` is a plugin's `--root`, which names either that folder or
/// the top of the repository. If it is null, the search starts from the current directory.
std::filesystem::path find_project(const Project& project, const Value& root);

}  // namespace runbench::formats
