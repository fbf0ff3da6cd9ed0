#pragma once

#include <string>

namespace runbench::system {

/// Returns 16 random hexadecimal digits, which identify one run's jobs and processes.
std::string unique_token();

}  // namespace runbench::system
