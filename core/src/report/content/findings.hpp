// The words for what confirms a verdict: reruns, later nights, and shifts of the whole suite.
#pragma once

#include <string>

#include "report/document/document.hpp"
#include "runbench/plugin/comparison.hpp"

namespace runbench::reports {

/// Says how a metric's verdict was checked and since when it holds. It is often empty.
std::string finding_text(const MetricChange& change);

/// Returns what the reader must know before the verdict's details, such as that it is unconfirmed.
Blocks caveats_of_verdict(const Comparison& comparison);

/// Returns whether a shift of the whole suite explains all that is notable about the case.
bool is_explained_by_shift(const CaseComparison& compared);

/// Returns one finding for each shift of the whole suite.
Section shifts_section(const Comparison& comparison);

/// Says how the suspects were checked, and lists those that were cleared.
Section confirmation_section(const Comparison& comparison);

}  // namespace runbench::reports
