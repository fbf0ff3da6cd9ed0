#pragma once

#include <cstddef>

#include "runbench/history.hpp"

namespace runbench::comparison {

/// From a trend's entries and values, works out its levels, noise, drift and change points, less
/// their differences. The `trends` that are shown together share one chance of a false alarm.
void analyse(Trend& trend, const Gate& gate, std::size_t trends);

}  // namespace runbench::comparison
