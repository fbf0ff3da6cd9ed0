#pragma once

#include <string>

#include "runbench/plugin/results.hpp"

namespace runbench::reports {

/// The cases as a ranked table, with constant parameters stated once above it and a legend below.
std::string ranked_table(const Results& results);

}  // namespace runbench::reports
