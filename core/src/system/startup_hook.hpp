// Runs runbench's own Python code at the start of every Python process of a job. sitecustomize.py
// describes how a hook is written, and how several hooks work together.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "runbench/plugin/plan.hpp"

namespace runbench::system {

/// Writes a hook's directory. `source` is the Python module that defines `install`, and
/// `other_files` are those that the module imports or reads.
void write_startup_hook(const std::filesystem::path& directory, std::string_view source,
                        const std::vector<Plan::File>& other_files);

/// Puts the directory at the front of the command's PYTHONPATH.
void add_startup_hook(Command& command, const std::string& directory);

/// Puts the directory first in a search path of the command, such as `PATH`.
void prepend_entry(Command& command, const std::string& variable, const std::string& directory);

/// Returns whether a plan's file is one of runbench's own hooks, of this release or an earlier one.
bool is_startup_hook(const Plan::File& file);

}  // namespace runbench::system
