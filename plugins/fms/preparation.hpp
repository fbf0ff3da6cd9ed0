// What happens once before the first case: the models are checked, and the data is prepared.
#pragma once

#include <vector>

#include "runbench/plugin/launcher.hpp"

namespace runbench::fms {

/// Returns false if the scenario or the defaults have their own `training_data_path`.
bool needs_data(const Case& point);

/// Returns the file in which the set-up leaves the case's training data.
Word data_file(const Case& point);

/// Returns the set-up commands, each a copy of `base` with a name and arguments.
Plan preparation(const std::vector<Case>& cases, const Command& base, const Context& context);

}  // namespace runbench::fms
