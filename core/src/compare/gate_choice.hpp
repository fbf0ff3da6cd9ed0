// Whose gates apply to a comparison.
#pragma once

#include <vector>

#include "compare/pairing.hpp"
#include "suite/config.hpp"

namespace runbench::comparison {

/// The gates of each pair, as the suite's `margin` and `gates` adjust them.
std::vector<std::vector<Gate>> gates_for(const std::vector<Pair>& pairs, const Results& base,
                                         const Results& candidate, const suite::Judging& judging);

/// One gate for each metric; it is on every step if any pair's is.
std::vector<Gate> distinct_gates(const std::vector<std::vector<Gate>>& all);

}  // namespace runbench::comparison
