// Gates on every step, which compare two whole series.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

struct CurveFindings {
  std::optional<StepDifference> first;  ///< The first aligned point that exceeds the margin.
  std::optional<StepDifference> worst;
  std::vector<std::size_t> indices;  ///< The indices of all points that exceed the margin.
  std::string misalignment;          ///< Why the series could not be aligned to their ends.
  std::string caveat;                ///< Why an exact comparison proves less than equality.
};

/// How noise affects the test at each step. Both factors are in standard deviations.
struct StepNoise {
  std::span<const double> deviations;  ///< One for each step, or empty.
  double threshold = 0;                ///< A smaller difference is ignored.
  double allowance = 0;  ///< This is added to each difference, to test an upper bound.
  std::size_t from = 0;  ///< Points before this index are ignored.
};

/// Finds the steps at which the new series is worse than the base by more than the margin. With no
/// better direction, or a margin of 0, a difference in either direction counts.
CurveFindings compare_curves(const Curve& base, const Curve& candidate, const Gate& gate,
                             std::optional<Better> better, const StepNoise& noise = {});

/// The series of each side's runs. All have the same steps, and each side has at least one.
struct RepeatedCurves {
  std::vector<const Curve*> base;
  std::vector<const Curve*> candidate;
  bool is_paired = false;  ///< Runs with the same index belong to one round, and may share a seed.
};

/// Judges the gate again on each side's mean series, where a step counts only if noise cannot
/// explain its difference. `alpha` is divided among the steps. A gate with a margin of 0 stays
/// exact if the base's own runs are identical. If that leaves an automatic gate on paired runs
/// unsure, the mean of each run's later steps decides.
void judge_curves_with_noise(MetricChange& change, const RepeatedCurves& runs, const Gate& gate,
                             std::optional<Better> better, double alpha);

}  // namespace runbench::comparison
