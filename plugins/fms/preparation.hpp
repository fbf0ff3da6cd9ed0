// What happens once before the first case: the models are checked, and the data is prepared.
#pragma once

#include <vector>

#include "runbench/plugin/launcher.hpp"

namespace runbench::fms {

/// False where the scenario or the defaults bring their own `training_data_path`.
bool needs_data(const Case& point);

/// Where the set-up leaves the case's training data.
Word data_file(const Case& point);

/// The set-up commands, each a copy of `base` with a name and arguments.
Plan preparation(const std::vector<Case>& cases, const Command& base, const Context& context);

}  // namespace runbench::fms
