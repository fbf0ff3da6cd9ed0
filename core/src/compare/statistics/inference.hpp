// What a change means, given the noise.
#pragma once

#include <functional>
#include <optional>

#include "compare/statistics/noise.hpp"
#include "runbench/plugin/comparison.hpp"

namespace runbench::comparison {

/// The chance of being wrong that an interval takes, and that all of a comparison's tests share.
constexpr double kRisk = 0.05;

/// A regression beyond this share of the base never passes, however noisy the runs are.
constexpr double kLargeChange = 0.2;
/// A large regression beyond this many times the noise is `worse`, however few the runs are.
constexpr double kClearOfNoise = 4;

/// Returns whether both of those hold.
bool is_clear_regression(const MetricChange& change);

/// Replaces a verdict by the margin alone with one that allows for noise, and adds the interval.
/// `risk` is this test's two-sided share of kRisk. With no direction, both ways are losses.
/// A figure that is zero or changes sign has no relative noise, and is left as it is.
void weigh(MetricChange& change, std::optional<Better> direction, const Noise& noise, double risk);

/// Whether a metric that is no worse looks better, though not yet after the correction.
bool may_be_better(const MetricChange& change);

/// The fewest runs a side, above `runs`, for which `settles` holds, if that is a practical number.
std::optional<int> fewest_runs(int runs, const std::function<bool(int)>& settles);

}  // namespace runbench::comparison
