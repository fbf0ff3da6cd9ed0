// Tells a change of the program from the noise of the host. That noise has two sources: other
// processes interrupt some steps, and whole runs differ in speed.
#pragma once

#include "traces/breakdown.hpp"

namespace runbench::traces {

/// The times on the host repeat only to about this share between runs, even on a quiet machine.
inline constexpr double kHostDrift = 0.10;

/// The difference between the usual steps of two sides, which are their 20% trimmed means.
struct StepChange {
  double growth = 0;
  double noise = 0;  ///< The largest growth that the host alone could explain.
};

StepChange usual_step_change(const Breakdown& base, const Breakdown& candidate);

/// Returns whether the part is longer even in the steps that nothing interrupted, by more than a
/// slower or busier host explains.
bool is_longer_in_fast_steps(StepCategory part, const Breakdown& shorter, const Breakdown& longer);

/// Returns whether the part stalls in several steps of `longer`, for far longer than anything else
/// varies. A loader with N workers that is too slow stalls only every Nth step.
bool has_added_stalls(StepCategory part, const Breakdown& shorter, const Breakdown& longer);

/// Returns whether nearly all operators on the CPU changed by about the same factor.
bool operators_changed_alike(const Breakdown& base, const Breakdown& candidate);

}  // namespace runbench::traces
