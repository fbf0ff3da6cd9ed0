// What is particular to the transformers Trainer, whichever tracker it logs to.
#pragma once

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

/// The Trainer leaves NaN losses out of its means, so a late one shows only in the gradient norm.
bool hides_a_nan_loss(const Recording& recording);

}  // namespace runbench::trackers::transformers
