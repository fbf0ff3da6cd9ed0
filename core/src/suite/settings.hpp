#pragma once

#include "runbench/plugin/plan.hpp"

namespace runbench::suite {

/// A command line by name, so that two can be compared: each flag with its value, each variable as
/// `$NAME`, and the other words as `command`.
Value settings_of(const Command& command);

}  // namespace runbench::suite
