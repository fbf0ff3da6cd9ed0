// Two states of a loss that a healthy run may have, and that are faults if the base lacks them.
// Each function makes a loss that would pass `unchecked`, and returns whether it did.
#pragma once

#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

/// Finds a loss that is near 0 from its first record, as with leaked labels.
bool refuse_loss_near_zero(const CaseResult& candidate, CaseComparison& judged);

/// Finds an evaluation loss that has turned NaN, which a trainer's mean loss can hide.
bool refuse_nan_evaluation(const CaseResult& base, const CaseResult& candidate,
                           CaseComparison& judged);

}  // namespace runbench::comparison
