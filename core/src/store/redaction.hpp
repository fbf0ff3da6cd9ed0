// All results pass through here when they are read, whatever their source and age. So nothing that
// is made from them, such as a report, a baseline or a history, can hold a credential.
#pragma once

#include "runbench/plugin/results.hpp"

namespace runbench::store {

/// Returns the results without credentials. It also looks for the values of those that the current
/// environment and `suite` hold, since a job may have printed one with nothing to mark it.
Results redacted(Results results, const Value& suite = {});

}  // namespace runbench::store
