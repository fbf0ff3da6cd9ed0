#pragma once

#include <filesystem>
#include <string>

#include "runbench/plugin/value.hpp"

namespace runbench::formats {

/// A workload that is one folder of a larger repository.
struct Project {
  std::string repository;  ///< As a message names it.
  std::string folder;      ///< From the top of the repository.
  std::string landmark;    ///< A file in the folder, or with a closing slash, a directory.
};

/// The project's folder. `root` is a plugin's `--root`, and names that or the top of the
/// repository; null is the working directory.
std::filesystem::path find_project(const Project& project, const Value& root);

}  // namespace runbench::formats
