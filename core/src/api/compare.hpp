#pragma once

#include "compare/statistics/inference.hpp"
#include "runbench/compare.hpp"
#include "suite/config.hpp"

namespace runbench::api {

/// Does what `runbench::compare` does, for a suite that has already been read.
Comparison compare(Results base, Results candidate, const suite::Config& config,
                   Registry& registry);

/// The same for a caller that knows more about the runs than the results say. It leaves the next
/// step to that caller.
Comparison compare_on(const comparison::TestSettings& settings, Results base, Results candidate,
                      const suite::Config& config, Registry& registry);

}  // namespace runbench::api
