// Tells a change from the scatter of a few values, for explanations. Verdicts use inference.hpp.
#pragma once

#include <span>

namespace runbench::comparison {

/// Returns 0 for no values.
double mean_of(std::span<const double> values);

struct TrimmedMean {
  double mean = 0;
  double variance = 0;  ///< Of one value, as Yuen's test estimates it.
  double count = 0;     ///< The values that were kept.
};

/// Leaves out that share of the values at each end. There must be at least one value.
TrimmedMean trimmed_mean(std::span<const double> values, double share = 0.2);

/// Returns whether the means differ by more than three standard errors. A few outliers would hide
/// any change, so it is enough if the 20% trimmed means differ in the same direction (Yuen's test).
/// A side with one value takes its scatter from the other side. If neither side has two values,
/// any difference counts, so the caller must also ask for a least size.
bool differs_beyond_scatter(std::span<const double> base, std::span<const double> candidate);

}  // namespace runbench::comparison
