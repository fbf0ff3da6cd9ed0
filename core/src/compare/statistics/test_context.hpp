// Works out each case's noise and significance level, which depend on all cases of a comparison.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compare/pairing.hpp"
#include "compare/statistics/noise.hpp"

namespace runbench::comparison {

/// A sequential test, which compares the sides after each round. A round is one run of each side.
struct Rounds {
  int first = 3;  ///< The first round after which there can be a verdict.
  int last = 20;
  int comparisons = 1;  ///< How many sequential tests share the significance level.
};

/// What a comparison needs to know besides the two sides' results.
struct TestSettings {
  KnownNoise known_noise;
  std::optional<Rounds> rounds;
};

struct TestContext {
  std::map<std::string, Noise> noise;  ///< By metric, where it is known.
  double alpha = 0;                    ///< The significance level of each of the case's tests.
  bool is_too_early = false;           ///< The case has had fewer rounds than `Rounds::first`.
};

/// Returns the context of each pair, where `pairs[i]` is judged by `gates[i]`.
std::vector<TestContext> test_contexts(const std::vector<Pair>& pairs,
                                       const std::vector<std::vector<Gate>>& gates,
                                       const TestSettings& settings);

}  // namespace runbench::comparison
