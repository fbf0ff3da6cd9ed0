#pragma once

#include "runbench/plugin/detail/documents.hpp"

namespace runbench {

/// `name_of(value)` spells a `Status`, `FailureKind`, `Verdict`, `Outcome`, `Better`, `Summary` or
/// `OptionType` as JSON does: "newly_failed".
using detail::name_of;

}  // namespace runbench
