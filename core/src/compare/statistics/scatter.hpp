// Tells a change from the scatter of a few values, for explanations. Verdicts use inference.hpp.
#pragma once

#include <span>

namespace runbench::comparison {

/// Returns 0 for no values.
double mean_of(std::span<const double> values);

/// Returns whether the means differ by more than three standard errors. A few outliers would hide
/// any change, so it is enough if the 20% trimmed means differ in the same direction (Yuen's test).
/// A side with one value takes its scatter from the other side. If neither side has two values,
/// any difference counts, so the caller must also ask for a least size.
bool differs_beyond_scatter(std::span<const double> base, std::span<const double> candidate);

}  // namespace runbench::comparison
