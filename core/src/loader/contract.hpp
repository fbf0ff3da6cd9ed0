// Checks a plugin's answers. Each check throws an `Error` naming the plugin.
#pragma once

#include <string>
#include <vector>

#include "runbench/plugin/description.hpp"
#include "runbench/plugin/plan.hpp"

namespace runbench::loader {

/// Returns an error that only the plugin's author can fix. Its hint marks it, so `is_plugin_fault`
/// also recognises a copy with another location.
Error plugin_fault(const std::string& message);
bool is_plugin_fault(const Error& error);

void check_requirements(const std::vector<std::string>& requirements, const std::string& plugin);
void check_description(const Description& description, const std::string& plugin);
void check_plan(const Plan& plan, const std::string& plugin);
void check_has_trainer(const Plan& plan, const std::string& plugin);

/// Returns whether the text is valid as the name of a plugin or a command, and so of a file.
bool is_plain_name(const std::string& name);

/// Returns the command named "train", which a checked plan of a case always has.
const Command& trainer_of(const Plan& plan);

}  // namespace runbench::loader
