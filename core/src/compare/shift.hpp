// Tells a shift of the whole suite from the changes of single cases.
#pragma once

#include <vector>

#include "compare/statistics/inference.hpp"
#include "runbench/plugin/comparison.hpp"

namespace runbench::comparison {

/// The significance level of the one test of a shift.
constexpr double kAlphaOfShift = kAlpha / 5;

/// Returns whether the case moved beyond its margin in the direction of the shift. If the shift is
/// within the margin tonight, it returns whether the case is typical of the suite.
bool moved_with(const MetricChange& change, const MetricChange& shift);

/// Returns whether the case moved beyond its margin even without the common effect.
bool has_own_change(const MetricChange& change);
/// Returns whether that change is also far beyond the case's noise.
bool has_clear_own_change(const MetricChange& change);

/// Makes the case's metric a part of the shift, with the shift's verdict.
void join_shift(MetricChange& change, const MetricChange& shift);

/// Judges the timings of two sweeps again without the effect that their cases share, and adds that
/// effect to the comparison's `shifts` if it is a slowdown. Each case has a context.
void separate_shifts(Comparison& comparison, const std::vector<TestContext>& contexts);

}  // namespace runbench::comparison
