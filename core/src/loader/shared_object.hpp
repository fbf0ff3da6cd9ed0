#pragma once

#include <filesystem>

#include "runbench/plugin/abi.h"

namespace runbench::loader {

/// Loads a plugin's file for good, and returns what its entry function returned.
const runbench_plugin* open_shared_object(const std::filesystem::path& file);

}  // namespace runbench::loader
