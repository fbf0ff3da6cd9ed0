// Reads a whole command line: the suite that it names, that suite's plugin, and the flags of both.
#pragma once

#include "arguments.hpp"
#include "plugin_flags.hpp"
#include "runbench/registry.hpp"
#include "runbench/suite.hpp"

namespace runbench::cli {

/// Returns what the flags for suite keys say, as a document. Only `--set` needs the plugin.
Value overrides_from(const Arguments& arguments, const Description& plugin);

struct Invocation {
  Suite suite;
  Arguments arguments;  ///< The plugin's own flags have been removed.
  const PluginInfo* plugin = nullptr;
};

/// Reads `SUITE.yaml [FLAG...]` or `--plugin NAME [FLAG...] [ARGUMENT...]`. A plugin's flag takes
/// the place of one of `flags` with the same name. The last `own_arguments` positional arguments
/// are left to the command.
Invocation read_invocation(const Tokens& tokens, const Flags& flags, Registry& registry,
                           std::size_t own_arguments = 0);

/// Reads a command line whose positional arguments all belong to the command. A plugin is optional.
Invocation read_plugin_invocation(const Tokens& tokens, const Flags& flags, Registry& registry);

/// Throws if the command line gives one of the plugin's options that has no effect on that use.
void refuse_unused_options(const Tokens& tokens, const Flags& flags, const PluginInfo* plugin,
                           PluginUse use);

/// Throws if it gives any of the plugin's options, for a command that only takes stored figures.
void refuse_options_for_stored(const Tokens& tokens, const Flags& flags, const PluginInfo* plugin);

}  // namespace runbench::cli
