#pragma once

#include "compare/pairing.hpp"
#include "runbench/plugin/comparison.hpp"

namespace runbench::comparison {

/// Makes a judged loss `unchecked` if its figure hides a fault that only the comparison shows: the
/// new loss is near 0 from its first record, as with leaked labels, or the new evaluation loss is
/// NaN, and the base's is ordinary. Returns whether it did. The pair must have both sides.
bool refuse_changed_loss_states(const Pair& pair, CaseComparison& judged);

}  // namespace runbench::comparison
