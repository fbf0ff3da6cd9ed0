// Tells a change of the program from the noise of a busy machine. The host's times suffer from it
// in two ways: other processes interrupt some steps, and whole runs differ in speed.
#pragma once

#include "traces/breakdown.hpp"

namespace runbench::traces {

/// The times on the host repeat only to about this share between runs, even on a quiet machine.
inline constexpr double kHostDrift = 0.10;
/// Fewer steps say so little about the noise that a time on the host must change by much more.
inline constexpr std::size_t kEnoughSteps = 5;

/// Returns whether the part is longer even in the steps that nothing interrupted, by more than
/// `least` milliseconds and by more than a slower or busier machine explains.
bool is_longer_in_fast_steps(StepCategory part, const Breakdown& shorter, const Breakdown& longer,
                             double least);

/// Returns whether the fast, the usual and the slow steps all take a quarter longer. The program or
/// the machine may be the reason, but such steps are not the same.
bool is_longer_throughout(const Breakdown& shorter, const Breakdown& longer);

/// Returns whether the part stalls in several steps of `longer`, for far longer than anything else
/// varies. A loader with N workers that is too slow stalls only every Nth step.
bool has_added_stalls(StepCategory part, const Breakdown& shorter, const Breakdown& longer);

}  // namespace runbench::traces
