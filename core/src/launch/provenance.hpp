#pragma once

#include "runbench/suite.hpp"
#include "system/bindings.hpp"

namespace runbench::launch {

/// What the results depend on besides the suite: the machine, the workload's commit, its Python
/// packages and the environment. Whatever cannot be found out is null. It holds no secret.
Value collect_provenance(const SuitePlan& plan, const system::Bindings& bindings);

}  // namespace runbench::launch
