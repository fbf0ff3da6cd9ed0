// Values as PyYAML reads them and Python prints them, which is what existing files rely on.
#pragma once

#include <filesystem>
#include <string>

#include "runbench/plugin/value.hpp"

namespace runbench::fms {

/// Reads scalars as YAML 1.1 does: `no` is false, `010` is 8, and `2e-5` is text. Numbers get
/// Python's spelling.
Value read_pyyaml(const std::filesystem::path& path);

/// Returns Python's `str(value)`.
std::string python_str(const Value& value);

}  // namespace runbench::fms
