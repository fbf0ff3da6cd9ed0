// Restores the settings that a baseline or a history recorded, so that their commit can run again.
//
// People share those files, so a file must never choose what runbench executes. It may give the
// suite's own programs other numbers, flags and plain words, and nothing more. Each function throws
// an `Error` whose message completes the sentence "The old code was not used, because ...".
#pragma once

#include "runbench/plugin/plan.hpp"

namespace runbench::search {

/// Returns the tree with the path `to` wherever it has the path `from`.
Value with_checkout_moved(Value tree, const std::string& from, const std::string& to);

/// Returns `document` with the `recorded` settings. `described` is how `document` itself would be
/// recorded. Where the two records agree, the document keeps its own value, with any credential.
Value with_recorded_settings(Value document, const Value& described, const Value& recorded);

/// Throws unless both plans run the same programs and scripts on the same hosts.
void check_same_programs(const Plan& recorded, const Plan& current);

}  // namespace runbench::search
