// The report of `runbench why`, and the explanations in the report of a regression.
#pragma once

#include <string>

#include "report/content/cases.hpp"
#include "report/document/document.hpp"
#include "runbench/why.hpp"

namespace runbench::reports {

Document document_of(const WhyResult& result);

/// Says what the traces of two sides show about a regression, for `CaseComparison::why`.
std::string profile_text(const StepAnalysis& analysis);

/// Returns the explanations of a comparison's slower cases, which go under its verdict.
Blocks why_blocks(const Comparison& comparison, const Parameters& parameters);

}  // namespace runbench::reports
