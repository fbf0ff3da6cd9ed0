// Handles the names of other machines, as ssh takes them: `pod1`, `alice@10.0.0.1` or `fe80::1`.
#pragma once

#include <string>

#include "runbench/plugin/error.hpp"

namespace runbench::formats {

/// Throws for a name that ssh, rsync or mpirun could take for an option, a path or several names.
void check_host_name(const std::string& name, const Location& where);

std::string without_user(const std::string& name);

}  // namespace runbench::formats
