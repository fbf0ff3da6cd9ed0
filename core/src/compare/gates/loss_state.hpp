// A healthy run may have a loss that is near 0 from its first record, or an evaluation loss that is
// NaN. Either state is a fault if the base does not have it.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

using Facts = std::map<std::string, std::string>;

/// Returns why the new side's facts make the figure of this loss untrustworthy, if they do.
std::optional<std::string> fault_of_loss(const std::string& loss, double base_value,
                                         const Facts& base, const Facts& candidate);

/// Makes each judged loss that has such a fault `unchecked`, and returns whether there was one.
bool refuse_faulty_losses(const CaseResult& base, const CaseResult& candidate,
                          CaseComparison& judged);

}  // namespace runbench::comparison
