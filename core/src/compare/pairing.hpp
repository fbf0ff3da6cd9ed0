#pragma once

#include <string>
#include <vector>

#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

/// One case on both sides; a side that lacks it is null.
struct Pair {
  const CaseResult* base = nullptr;
  const CaseResult* candidate = nullptr;

  bool is_whole() const { return base != nullptr && candidate != nullptr; }
};

/// Pairs cases by the values of their parameters, less those in the `ignored` list. Cases that then
/// look alike pair in order, and two single cases always pair. The base's order comes first.
std::vector<Pair> pair_cases(const Results& base, const Results& candidate, const Value& ignored,
                             std::vector<std::string>& warnings);

}  // namespace runbench::comparison
