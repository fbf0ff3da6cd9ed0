// Decides which results need more runs before they count as regressions, and what those runs show.
// It starts no process, so a simulation can drive it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

/// A case that needs more runs.
struct Suspect {
  std::string id;
  std::string base_id;
};

/// Returns the cases that `confirm` starts with, the most urgent first. A few cases stand for a
/// shift of the whole suite.
std::vector<Suspect> find_suspects(const Comparison& comparison);

/// One interleaved pair, or one run of the new code alone. The runs must have passed.
struct Rerun {
  std::optional<RunResult> base;
  RunResult candidate;
};

/// Runs the case once more. It returns nothing if it cannot, as when time is up or a run failed,
/// and is then not asked about that case again.
using RerunCallback = std::function<std::optional<Rerun>(const Suspect&)>;

struct RerunConditions {
  bool has_old_code = false;         ///< Each `Rerun` has a `base`.
  bool environment_changed = false;  ///< A driver, a package or the host differs from the base's.
};

/// Reruns the suspects in rounds until each is decided, and rewrites their findings, their verdicts
/// and the outcome. A suspect whose runs could not finish keeps its verdict. The calls depend only
/// on the results so far, so a confirmation resumes by replaying its stored runs.
///
/// The comparison must hold its two sides. This sets the method and the number of runs in its
/// `confirmation`, and leaves the next step to the caller. Returns whether all runs could be done.
bool confirm(Comparison& comparison, const RerunConditions& conditions, const RerunCallback& rerun);

}  // namespace runbench::comparison
