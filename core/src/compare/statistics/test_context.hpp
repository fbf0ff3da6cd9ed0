// What each case's verdict needs to know of the comparison as a whole.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compare/pairing.hpp"
#include "compare/statistics/noise.hpp"

namespace runbench::comparison {

/// A comparison that is made after each round of runs, of which each has one of either side.
struct Rounds {
  int first = 3;  ///< The first after which there is a verdict.
  int last = 20;
  int comparisons = 1;  ///< How many such share the risk of a false alarm.
};

/// What the two sides do not tell.
struct TestSettings {
  KnownNoise known_noise;
  std::optional<Rounds> rounds;
};

struct Evidence {
  std::map<std::string, Noise> noise;  ///< By metric, where it is known.
  double risk = 0;            ///< Of a false alarm, that each of the case's tests may take.
  bool is_too_early = false;  ///< The first round with a verdict is still to come.
};

/// One for each pair, whose gates are those in the same place.
std::vector<Evidence> gather_evidence(const std::vector<Pair>& pairs,
                                      const std::vector<std::vector<Gate>>& gates,
                                      const TestSettings& terms);

}  // namespace runbench::comparison
