// Parses a command line with Boost.Program_options.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runbench/suite_flags.hpp"

namespace runbench::cli {

using Tokens = std::vector<std::string>;

using Flag = CommandLineFlag;
using Flags = std::vector<Flag>;

/// Joins two lists. If both have a flag of the same name, the one in `first` is kept.
Flags operator+(Flags first, const Flags& second);
Flags without(Flags flags, const Tokens& names);
Flags in_section(const std::string& title, Flags flags);

inline Flags help_flag() { return {{"help", "", "Shows this text.", 'h'}}; }

struct Arguments {
  struct Given {
    std::string flag;
    std::string value;
  };
  std::vector<Given> flags;  ///< They are in order, and include repeats.
  Tokens positional;
  Tokens trailing;  ///< The words after `--`.

  /// Returns the last value that the flag was given. A switch has an empty value.
  std::optional<std::string> find(const std::string& flag) const;
  /// Returns the positional arguments. Throws unless there are `count`, and calls them `what`.
  const Tokens& exactly(std::size_t count, const std::string& what) const;
  /// Returns the positional arguments and the words after `--`.
  std::vector<std::filesystem::path> paths() const;
  /// Throws if one of these flags was given. `reason` says why it would have no effect.
  void refuse(const Flags& unused, const std::string& reason) const;
};

/// Throws `Error` for an unknown flag or a missing value. Flags are never abbreviated.
Arguments parse_arguments(const Tokens& tokens, const Flags& flags);

/// Parses the arguments before the plugin's flags are known. It skips unknown flags, and a word
/// that may be the value of one comes last among the positional arguments.
Arguments skim_arguments(const Tokens& tokens, const Flags& flags);

/// Splits the flag's value, which must be `NAME=VALUE`.
std::pair<std::string, std::string> split_assignment(const Arguments::Given& given);

/// Returns the flags as a help text. Its sections come in the order of their first flags.
std::string describe_flags(const Flags& flags);

}  // namespace runbench::cli
