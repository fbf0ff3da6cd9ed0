// Keeps a job inside the environment of the suite's `python`.
#pragma once

#include <string>

#include "runbench/plugin/plan.hpp"

namespace runbench::suite {

/// Changes each command as activating the environment would. This interpreter runs any command that
/// starts with `python`, and a trainer that is a script of another interpreter. Call it after `env`
/// and `cwd` have been applied to the plan, and before `wrap`.
void enter_python_environment(Plan& plan, const std::string& python);

}  // namespace runbench::suite
