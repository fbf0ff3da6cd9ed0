#pragma once

#include <filesystem>

namespace runbench::system {

/// Returns the directory `runbench/` beside the library, which holds the supervisor and `plugins/`.
const std::filesystem::path& private_directory();

}  // namespace runbench::system
