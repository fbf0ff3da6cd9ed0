// Collects the values of a plugin's options, and checks them against the plugin's description.
#pragma once

#include <string>
#include <vector>

#include "runbench/observer.hpp"
#include "runbench/plugin/description.hpp"
#include "suite/config.hpp"

namespace runbench::suite {

const Option* find_option(const Description& plugin, std::string_view name);
std::vector<std::string> option_names(const Description& plugin);

/// Checks one value, and returns it converted to the option's type.
Value typed(const Option& option, const Value& value);

/// Returns the values of an axis option, from a list, or from text with commas.
Value::List axis_values(const Option& option, const Value& values);

/// Returns the suite's `options` converted to their types, with a list for each axis.
Value given_options(const Description& plugin, const Config& config);

/// Returns the options for reading existing files. It adds no defaults, since those say nothing of
/// how the files were made. An axis counts only if it has one value.
Value options_for_reading(const Description& plugin, const Config& config);

/// Takes the options that the suite leaves out from the environment, and tells the observer.
void add_from_environment(const Description& plugin, const Config& config, Value& options,
                          Observer& observer);

/// Adds `preferred`, or else the described default, for each option that is still left out.
void add_defaults(const Description& plugin, const Config& config, const Value& preferred,
                  Value& options);

/// Appends the suite's `arguments`, or the words after `--`, to the option that takes them.
void add_trailing_arguments(const Description& plugin, const Value& arguments, Value& options);

void check_required(const Description& plugin, const Value& options);

}  // namespace runbench::suite
