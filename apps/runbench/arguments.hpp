// A command line, taken apart by Boost.Program_options.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace runbench::cli {

using Tokens = std::vector<std::string>;

struct Flag {
  std::string name;   ///< Without its dashes.
  std::string value;  ///< What help calls the value; empty for a switch.
  std::string help;
  char letter = 0;
  std::string section = "Flags";  ///< The title under which the help lists the flag.
};
using Flags = std::vector<Flag>;

/// Where both have a flag of the same name, the first keeps it.
Flags operator+(Flags first, const Flags& second);
Flags without(Flags flags, const Tokens& names);
Flags in_section(const std::string& title, Flags flags);

inline Flags help_flag() { return {{"help", "", "Shows this text.", 'h'}}; }

struct Arguments {
  struct Given {
    std::string flag;
    std::string value;
  };
  std::vector<Given> flags;  ///< In order, repeats included.
  Tokens positional;
  Tokens trailing;  ///< Whatever follows `--`.

  /// The last value that the flag was given; for a switch, an empty one.
  std::optional<std::string> find(const std::string& flag) const;
  /// The positional arguments, which must be that many. `what` names them in the error.
  const Tokens& exactly(std::size_t count, const std::string& what) const;
  /// Throws if one of these flags was given. `reason` says why it would have no effect.
  void refuse(const Flags& unused, const std::string& reason) const;
};

/// Throws `Error` for an unknown flag or a missing value. Flags are never abbreviated.
Arguments parse_arguments(const Tokens& tokens, const Flags& flags);

/// The same before the plugin, and so its flags, are known. Those are passed over, and a word that
/// may be the value of one comes last among the positional arguments.
Arguments skim_arguments(const Tokens& tokens, const Flags& flags);

/// Returns the flags as a help text. Its sections come in the order of their first flags.
std::string describe_flags(const Flags& flags);

}  // namespace runbench::cli
