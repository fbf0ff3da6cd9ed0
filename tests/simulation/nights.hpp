// Made-up runs of a suite, judged by the library's own `compare` and by the rounds of `ab`.
#pragma once

#include <cstdint>

namespace runbench::simulation {

struct Scenario {
  int cases = 120;
  int metrics = 1;  ///< All gated, and all as noisy.
  /// Of a run in the first case. The others' is log-normal about it, two in three within 35%.
  double noise = 0.015;
  int wild_cases = 0;        ///< The last cases, which are five times as noisy.
  bool heavy_tails = false;  ///< Student's t with 3 degrees of freedom, at the same deviation.
  double drift = 0;     ///< The machine's speed swings by this much either way, over 2,000 runs.
  double slowdown = 0;  ///< Of the first case's first metric, on the new side.
};

/// Shares of the nights.
struct Tally {
  double any_worse = 0;
  double first_worse = 0;  ///< The first case's verdict.
  double first_same = 0;
  double first_better = 0;
  double unsure_cases = 0;  ///< As a share of all cases.
  double runs = 0;          ///< A side, on average over all cases.
};

/// The two sides run on different nights.
Tally simulate_compare(const Scenario& scenario, int runs, int nights, std::uint64_t seed);

Tally simulate_ab(const Scenario& scenario, int nights, std::uint64_t seed);

}  // namespace runbench::simulation
