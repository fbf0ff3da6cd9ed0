// The report of `runbench why`, and the explanations in the report of a regression.
#pragma once

#include "report/content/cases.hpp"
#include "report/document/document.hpp"
#include "runbench/why.hpp"

namespace runbench::reports {

Document document_of(const WhyResult& result);

/// Returns the explanations of a comparison's slower cases, which go under its verdict.
Blocks why_blocks(const Comparison& comparison, const Parameters& parameters);

}  // namespace runbench::reports
