// Quotes, splits and checks the words of commands. No shell is ever started here.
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

/// Accepts the name of a machine as ssh takes it, such as `pod1`, `alice@10.0.0.1` or `fe80::1`.
/// Throws for a name that ssh, rsync or mpirun could take for an option, a path or several names.
void check_host_name(const std::string& name, const Location& where);

std::string without_user(const std::string& name);

}  // namespace runbench::formats
