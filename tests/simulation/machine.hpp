// Made-up runs of a suite on a noisy machine.
#pragma once

#include <cstddef>
#include <random>
#include <vector>

#include "runbench/plugin/results.hpp"

namespace runbench::simulation {

struct Scenario {
  int cases = 120;
  int metrics = 1;  ///< All gated, and all as noisy.
  /// Of a run in the first case. The others' is log-normal about it, two in three within 35%.
  double noise = 0.015;
  int wild_cases = 0;        ///< The last cases, which are five times as noisy.
  bool heavy_tails = false;  ///< Student's t with 3 degrees of freedom, at the same deviation.
  double drift = 0;       ///< The machine's speed swings by this much either way, over 2,000 runs.
  double case_drift = 0;  ///< The deviation of an effect that a case's runs share for one night.
};

/// How much slower the new code is in its first metric.
struct Slowdown {
  double size = 0;
  std::size_t first_case = 0;
  std::size_t cases = 1;
};

/// A machine and a suite, whose noise is drawn once.
class Machine {
 public:
  /// The generator must outlive the machine.
  Machine(const Scenario& scenario, std::mt19937_64& random);

  Results blank_results() const;
  RunResult run(std::size_t index, const Slowdown& slowdown = {});
  /// Begins another night, and runs all cases in turn that many times, as the scheduler does.
  Results sweep(int runs, const Slowdown& slowdown = {});

 private:
  void begin_night();

  Scenario scenario_;
  std::mt19937_64* random_;
  std::normal_distribution<> normal_;
  std::student_t_distribution<> heavy_{3};
  std::vector<double> noise_;
  std::vector<double> tonight_;
  double clock_ = 0;
};

}  // namespace runbench::simulation
