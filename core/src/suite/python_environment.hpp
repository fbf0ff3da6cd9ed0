// Keeps a job inside the environment of the suite's `python`.
#pragma once

#include <string>

#include "runbench/plugin/plan.hpp"

namespace runbench::suite {

/// Gives each command what activating the environment would give it. A command that starts with
/// `python`, or a trainer that is another interpreter's script, starts with this interpreter. The
/// plan must have its `env` and `cwd`, and not yet its `wrap`.
void enter_python_environment(Plan& plan, const std::string& python);

}  // namespace runbench::suite
