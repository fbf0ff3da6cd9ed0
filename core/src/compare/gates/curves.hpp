#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

struct CurveFindings {
  std::optional<StepDifference> first;  ///< Past the margin, among the points that pair up.
  std::optional<StepDifference> worst;
  std::vector<std::size_t> places;  ///< Of all points past the margin, from 0.
  std::string misalignment;         ///< Why not all points pair up.
  std::string caveat;               ///< Why an exact comparison is weaker than it sounds.
};

/// How noise weighs on whether a step is past the margin. Both factors count in deviations.
struct StepNoise {
  std::span<const double> deviations;  ///< One for each step, or none.
  double least = 0;                    ///< A smaller difference does not count.
  double doubt = 0;                    ///< Added to each difference.
  std::size_t from = 0;                ///< Points before this place do not count.
};

/// With no better direction, or a margin of 0, both sides count.
CurveFindings compare_curves(const Curve& base, const Curve& candidate, const Gate& gate,
                             std::optional<Better> better, const StepNoise& noise = {});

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
