// A baseline holds only the results that gates need, so it is small enough to review in git.
#pragma once

#include "runbench/plugin/results.hpp"

namespace runbench::store {

/// The `kind` of such a document, and the `origin` of results read from one.
constexpr const char* kBaseline = "baseline";

Results from_baseline(const Value& document);

}  // namespace runbench::store
