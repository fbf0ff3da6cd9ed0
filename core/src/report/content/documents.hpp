// Each kind of result builds one document here. All the words of a report are in this folder.
#pragma once

#include "report/content/details.hpp"
#include "report/document/document.hpp"
#include "runbench/bisect.hpp"
#include "runbench/history.hpp"
#include "runbench/suite.hpp"
#include "runbench/tune.hpp"

namespace runbench::reports {

/// If the results have a comparison, its verdict comes first. Only HTML shows the details.
Document document_of(const Results& results, Details details = {});
Document document_of(const Comparison& comparison, Details details = {});
Document document_of(const History& history);
Document document_of(const Tuning& tuning);
Document document_of(const Bisection& bisection);
Document document_of(const SuitePlan& plan);

}  // namespace runbench::reports
