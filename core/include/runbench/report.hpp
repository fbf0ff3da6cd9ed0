#pragma once

#include <memory>
#include <string>

#include "runbench/api.hpp"
#include "runbench/plugin/reporter.hpp"
#include "runbench/registry.hpp"
#include "runbench/suite.hpp"

namespace runbench {

/// Returns the reporter for a name that `--format` takes, such as `terminal`, `html` or a plugin's
/// format. It must not outlive the registry. Throws `Error` for an unknown format.
RUNBENCH_API std::unique_ptr<Reporter> find_reporter(const std::string& format, Registry& registry);

/// Returns text that lists the metrics which the comparison judged, with their margins.
RUNBENCH_API std::string what_was_judged(const Comparison& comparison);

/// Formats a plan. The format is a name that `plan --format` takes.
RUNBENCH_API std::string report(const SuitePlan& plan, const std::string& format);

}  // namespace runbench
