// Reads, checks and compares trees of values.
#pragma once

#include <filesystem>
#include <limits>
#include <string>
#include <vector>

#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/value.hpp"

namespace runbench::formats {

std::vector<std::string> keys_of(const Value& map);

/// Returns a list as it is, null as an empty list, and anything else as a list of one item.
Value::List as_list(const Value& value);

/// Throws "<owner> has no <noun> 'x'", with a likely fix, for the first key that is not known.
void check_keys(const Value& map, const std::vector<std::string>& known, const std::string& owner,
                const std::string& noun = "key");

/// Returns where a scalar with that text is first written in the tree, if there is one.
Location locate(const Value& tree, const std::string& text);

/// Tells whether two scalars mean the same, as `1e-3` and `0.001` do, or `true` and `on`.
bool same_scalar(const Value& a, const Value& b);

/// Splits the text `NAME=VALUE` at its first `=`. The value keeps the location of the text.
std::pair<std::string, Value> split_assignment(const Value& text);

/// Returns a whole number, and throws unless it is from `least` to `most`.
int count_of(const Value& value, int least, int most = std::numeric_limits<int>::max());

/// Returns the directory that a relative path in this value starts from. That is the directory of
/// the file in which the value was written, or else the current directory.
std::filesystem::path base_of(const Value& value);

/// Returns the absolute path that a value names. A leading `~/` is the home directory.
std::filesystem::path path_of(const Value& value);

/// Returns every scalar in which two trees differ, named by its keys and indices joined with dots.
std::vector<Difference> differences(const Value& before, const Value& after);

}  // namespace runbench::formats
