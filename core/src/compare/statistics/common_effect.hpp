// Separates what all cases of a night share, such as a slow machine, from each case's own noise.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compare/pairing.hpp"
#include "compare/statistics/noise.hpp"

namespace runbench::comparison {

/// With fewer cases than this, their median change says too little about the machine.
constexpr std::size_t kFewestForCommonEffect = 8;

/// Returns whether the metric is a rate or a time, and so depends on the state of the machine.
bool is_timing(const std::string& metric, const std::string& unit);

/// Estimates the noise of repeated runs in two sweeps. A sweep runs all cases once before it
/// repeats any, so a machine whose speed drifts gives the timings of each repeat a common effect.
/// That is not counted as noise.
class SweepNoise {
 public:
  /// The pairs must outlive this object.
  explicit SweepNoise(const std::vector<Pair>& pairs) : pairs_(&pairs) {}

  std::optional<Noise> noise_of(const Pair& pair, const std::string& metric);

 private:
  const std::vector<Pair>* pairs_;
  /// By metric, the common factor of each repeat in the base and in the new sweep.
  std::map<std::string, std::array<std::vector<double>, 2>> factors_;
};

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
