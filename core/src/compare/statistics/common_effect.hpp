// Separates what all cases of a night share, such as a slow machine, from each case's own noise.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compare/statistics/noise.hpp"

namespace runbench::comparison {

/// With fewer cases than this, their median change says too little about the machine.
constexpr std::size_t kFewestForCommonEffect = 8;

/// Returns whether the metric is a rate or a time, and so depends on the state of the machine.
bool is_timing(const std::string& metric, const std::string& unit);

/// One number for each entry of a history, oldest first. It is NaN where the entry has no value.
using Nightly = std::vector<double>;

/// Returns each night's common effect, which is the median distance of the cases' logarithms from
/// their recent values. A lasting change of the whole suite stays in it. It is NaN for a night with
/// too few cases, and the result is empty if that is true of all nights.
Nightly common_effects(std::span<const Nightly> logs);

/// Returns how strongly a case follows the common effect. It is near 1 unless the history shows
/// otherwise. The newest night does not count, so it cannot explain its own change.
double sensitivity(const Nightly& logs, const Nightly& effects);

/// Estimates the noise of one night from the last 60 values. Steps and outliers barely affect it.
/// It needs two values.
std::optional<Noise> nightly_noise(std::span<const double> nights);

}  // namespace runbench::comparison
