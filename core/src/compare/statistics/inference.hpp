// Tests whether a change is significant, given the noise.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compare/pairing.hpp"
#include "compare/statistics/noise.hpp"
#include "runbench/plugin/comparison.hpp"

namespace runbench::comparison {

/// The significance level of a whole comparison, which its tests share. Intervals also use it.
constexpr double kAlpha = 0.05;

/// A change of exactly the margin passes, however its decimals round in binary.
constexpr double kRounding = 1e-12;

/// A regression of more than this fraction never passes, however noisy the runs are.
constexpr double kLargeChange = 0.2;
/// A large regression of more than this many times the noise is `worse`, even with few runs.
constexpr double kClearOfNoise = 4;

/// A result is a suspect if it is worse by this share of the margin and by this many standard
/// deviations. A regression that is just beyond the margin often measures a little less.
constexpr double kSuspectShareOfMargin = 0.75;
constexpr double kSuspectDeviations = 1.3;
/// A night within this many standard deviations of the level is a usual one.
constexpr double kUnusualDeviations = 1.5;
/// With fewer values than this, a history's noise is too uncertain to excuse a change.
constexpr int kFewestForFirmNoise = 10;

/// Returns whether the regression exceeds both `kLargeChange` and `kClearOfNoise`.
bool is_clear_regression(const MetricChange& change);

/// Judges a change again with a t-test at the two-sided level `alpha`, and adds its interval. With
/// no `direction`, a change either way is a regression. A figure that is zero or changes sign has
/// no relative noise, so its verdict by the margin stays.
void judge_with_noise(MetricChange& change, std::optional<Better> direction, const Noise& noise,
                      double alpha);

/// Returns whether a metric that is `same` has an estimated gain beyond the margin, with a 95%
/// interval that excludes zero. More runs may then make it `better`.
bool may_be_better(const MetricChange& change);

/// Returns the least number of runs a side, above `runs` and up to 1,000, that is `enough`.
std::optional<int> fewest_runs(int runs, const std::function<bool(int)>& enough);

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
  /// The direction of each rate or time whose gate is one-sided, on a summary and not exact.
  std::map<std::string, Better> timings;
  double alpha = 0;           ///< The significance level of each of the case's tests.
  bool is_in_rounds = false;  ///< The sides ran alternately, so their runs form pairs.
  bool is_too_early = false;  ///< The case has had fewer rounds than `Rounds::first`.
};

/// Returns the context of each pair, where `pairs[i]` is judged by `gates[i]`.
std::vector<TestContext> test_contexts(const std::vector<Pair>& pairs,
                                       const std::vector<std::vector<Gate>>& gates,
                                       const TestSettings& settings);

}  // namespace runbench::comparison
