// The parts of a document that show a comparison.
#pragma once

#include "report/content/cases.hpp"
#include "report/document/document.hpp"

namespace runbench::reports {

/// Returns a document with the verdict and its reasons. If it `stands_alone`, it also explains the
/// failures, which the sections on the new results would otherwise do. `sides` introduces HTML's
/// table of all cases.
Document verdict_document(const Comparison& comparison, bool stands_alone, Blocks sides = {});

/// Returns HTML's table of every case and metric, and a chart of each metric's changes.
Blocks change_overview(const Comparison& comparison, const Parameters& parameters);

}  // namespace runbench::reports
