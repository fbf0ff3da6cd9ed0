// Finds the code that jobs run on other hosts and in containers, where no local file shows it.
#pragma once

#include "launch/code/code_record.hpp"

namespace runbench::launch {

/// Asks the hosts and containers of all cases, or only those of `plan`, at the same time. It starts
/// no process if there are none.
ExternalSites find_external_code(const store::ResultDirectory& directory,
                                 const system::Environment& environment,
                                 const Plan* plan = nullptr);

}  // namespace runbench::launch
