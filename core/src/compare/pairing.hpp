#pragma once

#include <string>
#include <vector>

#include "runbench/plugin/results.hpp"

namespace runbench::comparison {

/// The same case in the base and in the new results. A side that lacks the case is null.
struct Pair {
  const CaseResult* base = nullptr;
  const CaseResult* candidate = nullptr;

  bool has_both_sides() const { return base != nullptr && candidate != nullptr; }
};

/// Pairs cases that have equal parameters, apart from the `ignored` ones. If several cases have
/// equal parameters, they pair in order. If each side has only one case, those two always pair. The
/// pairs are in the base's order, followed by the cases that only the new side has.
std::vector<Pair> pair_cases(const Results& base, const Results& candidate, const Value& ignored,
                             std::vector<std::string>& warnings);

}  // namespace runbench::comparison
