// Finds the lasting steps in a series of nightly figures, despite noise and outliers.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "compare/statistics/noise.hpp"
#include "runbench/history.hpp"

namespace runbench::comparison {

/// Returns the noise of one value about the segments that fit the values. It needs three values.
std::optional<Noise> noise_about_fit(std::span<const double> values);

/// Fills in the levels, noise, drift and change points of one metric's trends, from their entries
/// and values. It leaves the change points' `differences` empty. The fit ignores what the timings
/// of one night share, unless that lasts. `shown` is the number of trends that are shown together,
/// which share a 5% probability of a false change point.
void find_change_points(std::span<Trend* const> trends, const Gate& gate, std::size_t shown);

}  // namespace runbench::comparison
