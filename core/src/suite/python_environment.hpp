// Keeps a job inside the environment of the suite's `python`.
#pragma once

#include <optional>
#include <string>

#include "runbench/plugin/plan.hpp"

namespace runbench::suite {

/// The suite's `python`, if it has one: an absolute path, or a name to find on PATH.
std::optional<std::string> given_python(const Value& document);

/// Gives each command what activating the environment would give it. A command that starts with
/// `python`, or a trainer that is another interpreter's script, starts with this interpreter. The
/// plan must have its `env` and `cwd`, and not yet its `wrap`.
void enter_python_environment(Plan& plan, const std::string& python);

}  // namespace runbench::suite
