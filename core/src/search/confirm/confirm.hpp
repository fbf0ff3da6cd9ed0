// Runs the suspected regressions of a sweep again, before they count.
#pragma once

#include "launch/session.hpp"
#include "runbench/plugin/comparison.hpp"

namespace runbench::search {

/// A sweep whose runs have ended.
struct FinishedSweep {
  launch::Session& session;
  double seconds = 0;     ///< How long it took.
  ResumeOptions resumed;  ///< The options of this call, if it is a `resume`.
};

/// Reruns the comparison's suspects as interleaved pairs of the base's commit and the sweep's code,
/// or else with the sweep's code alone. It rewrites their verdicts, and says in the comparison's
/// `confirmation` what was done. If the runs cannot be done, the verdicts stay as they are. The
/// runs are stored in the sweep's directory, so a later call continues them.
void confirm_suspects(Comparison& comparison, const FinishedSweep& sweep,
                      const launch::Session::Caller& caller);

}  // namespace runbench::search
