// Made-up runs of a suite, judged by the library's own `compare` and by the rounds of `ab`.
#pragma once

#include <cstdint>

#include "machine.hpp"

namespace runbench::simulation {

/// Shares of the nights.
struct Tally {
  double alarms = 0;       ///< The exit code was not 0.
  double first_worse = 0;  ///< The first case's verdict.
  double first_same = 0;
  double first_better = 0;
  double unsure_cases = 0;  ///< As a share of all cases.
  double runs = 0;          ///< A side, on average over all cases.
};

/// The two sides run on different nights.
Tally simulate_compare(const Scenario& scenario, const Slowdown& slowdown, int runs, int nights,
                       std::uint64_t seed);

Tally simulate_ab(const Scenario& scenario, const Slowdown& slowdown, int nights,
                  std::uint64_t seed);

}  // namespace runbench::simulation
