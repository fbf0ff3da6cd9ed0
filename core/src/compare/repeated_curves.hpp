// A gate on every step, where the series differs from run to run.
#pragma once

#include <optional>
#include <vector>

#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

/// The series of each side's runs. All must have the same steps, and each side at least one.
struct RepeatedCurves {
  std::vector<const Curve*> base;
  std::vector<const Curve*> candidate;
};

/// Replaces a verdict on single series with one on each side's mean series, in which a step counts
/// only if noise cannot explain it. `risk` is the gate's share of kRisk, and is spread over the
/// steps. An exact gate stays exact as long as the base's own runs meet it.
void weigh_curves(MetricChange& change, const RepeatedCurves& runs, const Gate& gate,
                  std::optional<Better> better, double risk);

}  // namespace runbench::comparison
