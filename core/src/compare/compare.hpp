#pragma once

#include "compare/statistics/test_context.hpp"
#include "runbench/compare.hpp"
#include "suite/config.hpp"

namespace runbench::comparison {

/// Whether a plugin read them from a file of its own, in whose settings it may restate the other
/// side.
bool is_in_plugin_format(const Results& results);

/// Does what `runbench::compare` does, for a suite that has already been read.
Comparison compare(Results base, Results candidate, const suite::Config& config,
                   Registry& registry);

/// `runbench::compare`, for a caller that knows more of the runs than the results say. It leaves
/// the next step to that caller.
Comparison compare_on(const TestSettings& settings, Results base, Results candidate,
                      const suite::Config& config, Registry& registry);

}  // namespace runbench::comparison
