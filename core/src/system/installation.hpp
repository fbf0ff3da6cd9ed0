#pragma once

#include <filesystem>

namespace runbench::system {

/// `runbench/` beside the library, wherever that is: it holds the supervisor and `plugins/`.
const std::filesystem::path& private_directory();

}  // namespace runbench::system
