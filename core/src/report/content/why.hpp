// The report of `runbench why`.
#pragma once

#include <string>
#include <vector>

#include "report/document/document.hpp"
#include "runbench/why.hpp"

namespace runbench::reports {

Document document_of(const WhyResult& result);

/// Says in a few sentences what made the step of a comparison longer or shorter.
std::string cause_text(const StepAnalysis& analysis);

}  // namespace runbench::reports
