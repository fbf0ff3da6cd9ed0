#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "runbench/plugin/value.hpp"

namespace runbench::formats {

/// Parses a document. Python's bare NaN and Infinity read as the strings "nan" and "inf".
/// Errors name `source` and the line.
Value parse_json(std::string_view text, const std::string& source);
Value read_json(const std::filesystem::path& path);

/// Whether `read_json` would refuse this text for its size.
bool is_too_large_to_read(std::string_view json);

/// The JSON value at the front of `text`, whatever follows it; nothing if there is none.
std::optional<Value> parse_json_prefix(std::string_view text);

/// Indented, valid UTF-8, and ending in a newline.
std::string to_json(const Value& value);

/// Whether `text` is a number as JSON spells them, and not so large that readers refuse it.
bool is_json_number(std::string_view text);

}  // namespace runbench::formats
