// What tabular reports need to know of a set of results.
#pragma once

#include <string>
#include <vector>

#include "runbench/plugin/results.hpp"

namespace runbench::reports {

/// Every parameter, in order of first appearance.
std::vector<std::string> parameter_names(const Results& results);

/// The ratios that at least one case has.
std::vector<Ratio> ratios_in_use(const Results& results);

/// The first figure of that name in any case, for its unit and direction.
Figure example_of(const Results& results, const std::string& metric);

/// The first run that failed, or else the first that did not pass; null if all passed.
const RunResult* worst_run(const CaseResult& result);

/// A scalar's text; nothing for null.
std::string text_of(const Value& parameter);

}  // namespace runbench::reports
