// POSIX shell quoting, in both directions. No shell is ever started here.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runbench/plugin/error.hpp"

namespace runbench::formats {

/// Returns the text as one shell word, quoted only if it needs to be.
std::string shell_quote(std::string_view text);

/// Splits a command line into words by the shell's rules for blanks, quotes and backslashes.
/// Nothing is expanded. A pipe or a redirection is an error, since it would not work.
std::vector<std::string> shell_split(std::string_view line, const Location& where);

/// Tells whether the text can name an environment variable.
bool is_identifier(std::string_view text);

}  // namespace runbench::formats
