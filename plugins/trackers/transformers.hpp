// What is particular to the transformers Trainer, whichever tracker it logs to.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "recording.hpp"
#include "runbench/plugin/parsing/field_names.hpp"

namespace runbench::trackers::transformers {

/// Corrects the meaning of the tags in the Trainer's closing record.
void correct_meaning(std::string_view tag, const Recording& recording, scan::Meaning& meaning);

/// The closing record divides the planned work by the time, even if training stopped early. This
/// makes its rates those of the steps that were taken.
void correct_rates(Recording& recording);

/// Notes whether the closing record shows that training reached its end.
void check_ending(Recording& recording);

/// Returns the step of the closing record, which the Trainer does not print in its log.
std::optional<std::int64_t> steps_taken(const Recording& recording);

}  // namespace runbench::trackers::transformers
