// Reading of files that the trackers' formats share.
#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string>

#include "runbench/plugin/value.hpp"

namespace runbench::trackers {

/// Throws `Error` if the file cannot be opened.
std::ifstream open_file(const std::filesystem::path& file);

/// Returns up to `size` bytes, and none if the file cannot be read.
std::string head_of(const std::filesystem::path& file, std::size_t size);

/// Returns the whole file without a byte-order mark. Throws `Error` if it is too large.
std::string text_of(const std::filesystem::path& file);

/// Returns the top-level scalars of a YAML file as text, or null if it is absent or damaged.
Value yaml_scalars_in(const std::filesystem::path& file);

}  // namespace runbench::trackers
