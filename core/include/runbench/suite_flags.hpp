// The flags that stand for suite keys. The library builds them from its table of keys, for the
// command line. This header is not a part of the stable API.
#pragma once

#include <string>
#include <vector>

#include "runbench/api.hpp"
#include "runbench/plugin/description.hpp"

namespace runbench {

/// The commands that take such flags. `plan` and `doctor` take those of `run`.
enum class SuiteCommand { run, resume, tune, ab, bisect, compare };

struct CommandLineFlag {
  std::string name;   ///< The name without its dashes.
  std::string value;  ///< What the help calls the value. It is empty for a switch.
  std::string help;
  char letter = 0;
  std::string section = "Flags";  ///< The title under which the help lists the flag.
};

RUNBENCH_API std::vector<CommandLineFlag> suite_flags(SuiteCommand command);

/// Adds what one flag says to a document for `Suite::override_with`, and ignores a flag that stands
/// for no suite key. The plugin tells `--set` which names are options.
RUNBENCH_API void add_suite_flag(Value& overrides, const std::string& name, const std::string& text,
                                 const Description& plugin);

}  // namespace runbench
