// The suite's `ssh_config`.
#pragma once

#include <string>

#include "runbench/plugin/launcher.hpp"
#include "suite/config.hpp"

namespace runbench::suite {

/// Its absolute path, or nothing. Throws if there is no such file.
std::string ssh_config_of(const Config& config);

/// Has a plan that names hosts reach them with that file, through Open MPI too.
void reach_hosts(Plan& plan, const Context& context);

}  // namespace runbench::suite
