// Reading values that a person wrote.
#pragma once

#include <filesystem>
#include <limits>
#include <string>
#include <vector>

#include "runbench/plugin/value.hpp"

namespace runbench::formats {

std::vector<std::string> keys_of(const Value& map);

/// A list as it is, null as an empty list, and anything else as a list of one.
Value::List as_list(const Value& value);

/// Throws "<owner> has no <noun> 'x'", with a likely fix, for the first key that is not known.
void check_keys(const Value& map, const std::vector<std::string>& known, const std::string& owner,
                const std::string& noun = "key");

/// Where a scalar with that text was first written in the tree, if it was.
Location locate(const Value& tree, const std::string& text);

/// Whether two scalars mean the same: `1e-3` and `0.001`, or `true` and `on`.
bool same_scalar(const Value& a, const Value& b);

/// Splits the text `NAME=VALUE` at its first `=`. The value keeps the location of the text.
std::pair<std::string, Value> split_assignment(const Value& text);

/// A boolean, or `otherwise` where it was left out.
bool flag_of(const Value& value, bool otherwise = false);

/// A whole number from `least` to `most`.
int count_of(const Value& value, int least, int most = std::numeric_limits<int>::max());

/// The directory that relative paths in this value start from: that of the file in which it was
/// written, or else the working directory.
std::filesystem::path base_of(const Value& value);

/// The absolute path that a value names. A leading `~/` is the home directory.
std::filesystem::path path_of(const Value& value);

}  // namespace runbench::formats
