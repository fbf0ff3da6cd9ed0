#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runbench/plugin/value.hpp"

namespace runbench::formats {

/// Gives an unquoted scalar its type.
using ScalarRule = Value (*)(const std::string& text);

/// Types `true`, `false` and JSON's numbers, and leaves all else as text. The spelling is always
/// kept, so `010`, `no` and `1e-3` reach a job as they were written.
Value typed_scalar(const std::string& text);

/// Returns a list of the words as typed scalars, all with that location.
Value typed_scalars(const std::vector<std::string>& words, const Location& where);

/// Parses one document, with aliases expanded and `<<` merged, merged keys first. Each node knows
/// its line; a member of a map has the line of its key. A repeated key is an error.
Value parse_yaml(const std::string& text, const std::string& source,
                 ScalarRule rule = typed_scalar);
Value read_yaml(const std::filesystem::path& path, ScalarRule rule = typed_scalar);

}  // namespace runbench::formats
