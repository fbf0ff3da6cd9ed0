#pragma once

#include <optional>
#include <string>

#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

struct EarlyEnd {
  std::string message;
  bool is_certain = true;  ///< Otherwise the job may only have started faster than the base.
};

/// Returns a finding if a new run seems to have stopped early although it exited with 0.
///
/// This applies to a run whose log has no closing line, and over 10% fewer steps than the base's
/// shortest run, or that much less work by its time if the base has no step count. A number in the
/// settings that changed in proportion, such as the number of epochs or the batch size, explains
/// the difference, and nothing is returned then.
std::optional<EarlyEnd> find_early_end(const CaseResult& base, const CaseResult& candidate);

/// A loss that moves has exactly the base's median only if the run repeated all of the base's
/// steps. This marks the end of such a run as confirmed. Call it before medians replace the values.
void confirm_end_by_loss(const CaseResult& base, CaseResult& candidate);

}  // namespace runbench::comparison
