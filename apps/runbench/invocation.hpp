// Reads a whole command line: the suite that it names, that suite's plugin, and the flags of both.
#pragma once

#include "arguments.hpp"
#include "runbench/registry.hpp"
#include "runbench/suite.hpp"

namespace runbench::cli {

/// Returns what the flags for suite keys say, as a document. Only `--set` needs the plugin.
Value overrides_from(const Arguments& arguments, const Description& plugin);

/// What a command does with a plugin, which decides the options that have an effect.
enum class PluginUse { none, reading, comparing, reading_and_comparing, all };

struct Invocation {
  Suite suite;
  Arguments typed;
  Arguments arguments;  ///< What is left of `typed` without the plugin's flags and arguments.
  const PluginInfo* plugin = nullptr;
  Description description;  ///< It is empty if there is no plugin.

  /// Returns the flags for those of the plugin's options that have an effect on that use.
  Flags plugin_flags(PluginUse use = PluginUse::all) const;
  /// Throws if any other of the plugin's options was given.
  void refuse_unused_options(PluginUse use) const;
};

/// Reads `SUITE.yaml [FLAG...]`, `--plugin NAME [FLAG...] [ARGUMENT...]` or `[FLAG...] --
/// PROGRAM...`. A plugin's flag takes the place of one of `flags` with the same name. The last
/// `own_arguments` positional arguments are left to the command.
Invocation read_invocation(const Tokens& tokens, const Flags& flags, Registry& registry,
                           std::size_t own_arguments = 0);

/// Reads a command line whose positional arguments all belong to the command. A plugin is optional.
Invocation read_plugin_invocation(const Tokens& tokens, const Flags& flags, Registry& registry);

/// Returns `--plugin` for a command that only reads logs and results.
Flags reader_flag();

/// Prints a command's help, and returns the exit code.
int show_help(const std::string& usage, const Flags& flags, const Flags& plugin_flags = {});

/// Returns the plugin's usage, options, metrics and report formats.
std::string describe_plugin(const PluginInfo& plugin);

}  // namespace runbench::cli
