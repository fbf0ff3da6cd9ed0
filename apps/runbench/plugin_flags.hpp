// Turns a plugin's options into flags and help, and flags back into options.
#pragma once

#include "arguments.hpp"
#include "runbench/registry.hpp"

namespace runbench::cli {

/// What a command that launches nothing does with a plugin.
enum class PluginUse { reading, comparing, reading_and_comparing };

/// Returns `--plugin` for a command that only reads logs and results.
Flags reader_flag();

Flags flags_of(const Description& plugin);
/// Returns only the flags of the options that have an effect on that use.
Flags flags_of(Description plugin, PluginUse use);

/// Moves the plugin's flags out of `arguments`, and returns them as a suite's `options`.
Value take_options(const Description& plugin, Arguments& arguments);

/// Adds the positional arguments to `options`, each as the option of that position.
void add_positional(const Description& plugin, const Tokens& positional, Value& options);

/// Splits the flag's value, which must be `NAME=VALUE`.
std::pair<std::string, std::string> split_assignment(const Arguments::Given& given);

/// Prints a command's help, with the options of the plugin if there is one. Returns the exit code.
int show_help(const std::string& usage, const Flags& flags, const PluginInfo* plugin = nullptr,
              std::optional<PluginUse> use = std::nullopt);

/// Returns the plugin's usage, options, metrics and report formats.
std::string describe_plugin(const PluginInfo& plugin);

}  // namespace runbench::cli
