#pragma once

#include <filesystem>

#include "runbench/plugin/abi.h"

namespace runbench::loader {

/// Loads a plugin's file for the life of the process, and returns its table.
const runbench_plugin* open_shared_object(const std::filesystem::path& file);

}  // namespace runbench::loader
