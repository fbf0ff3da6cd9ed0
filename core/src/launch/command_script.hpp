#pragma once

#include <string>

#include "runbench/plugin/plan.hpp"
#include "store/run_directory.hpp"
#include "system/bindings.hpp"

namespace runbench::launch {

/// Returns a POSIX script that runs the plan again by hand, with every word quoted. It takes
/// secrets from its environment, and gives the job a new directory, so the stored run stays as it
/// was.
std::string command_script(const Plan& planned, const store::RunDirectory& directory,
                           const system::Bindings& bindings);

}  // namespace runbench::launch
