// A whole command line: the suite that it names, that suite's plugin, and the flags of both.
#pragma once

#include "arguments.hpp"
#include "runbench/registry.hpp"
#include "runbench/suite.hpp"

namespace runbench::cli {

struct Invocation {
  Suite suite;
  Arguments arguments;  ///< Without the plugin's own flags.
  const PluginInfo* plugin = nullptr;
};

/// Reads `SUITE.yaml [FLAG...]` or `--plugin NAME [FLAG...] [ARGUMENT...]`. A plugin's flag takes
/// the place of one of `flags` with the same name. Up to `verbs_own` positional arguments, the
/// last, are left to the verb.
Invocation read_invocation(const Tokens& tokens, const Flags& flags, Registry& registry,
                           std::size_t verbs_own = 0);

/// The same where the positional arguments are the verb's own, and a plugin is optional.
Invocation read_plugin_invocation(const Tokens& tokens, const Flags& flags, Registry& registry);

}  // namespace runbench::cli
