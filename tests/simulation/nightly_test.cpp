#include "nightly.hpp"

#include "replay.hpp"
#include "support/workspace.hpp"

namespace runbench::simulation {
namespace {

TEST(SimulatedNightly, PairsKeepFalseAlarmsRareAndCatchFivePercent) {
  const NightlyRates rates = simulate_nightly({.cases = 40, .drift = 0.03}, 75);
  EXPECT_LE(rates.false_alarms, 0.07);
  EXPECT_LE(rates.early_false_alarms, 0.07);
  EXPECT_GE(rates.caught, 0.75);
  EXPECT_GE(rates.shifts_caught, 0.8);
  EXPECT_LE(rates.extra_runs, 0.6);
}

TEST(RealFigures, ACudaNightlyIsJudgedWithinThreeNights) {
  const auto file = test::corpus_path("histories/reactant-cuda.csv");
  if (!std::filesystem::exists(file)) GTEST_SKIP() << "there is no corpus";
  const ReplayRates rates = replay_history(read_recording(file));
  EXPECT_LE(rates.false_alarms.hits, 7);
  EXPECT_GE(rates.caught.at(10).share(), 0.7);
}

TEST(RealFigures, PairsConfirmSingleRunsOfMlperf) {
  const auto file = test::corpus_path("histories/mlperf-4.0.csv");
  if (!std::filesystem::exists(file)) GTEST_SKIP() << "there is no corpus";
  const ReplayRates rates = replay_repeats(read_recording(file), 100);
  EXPECT_LE(rates.false_alarms.share(), 0.1);
  EXPECT_GE(rates.caught.at(5).share(), 0.9);
}

}  // namespace
}  // namespace runbench::simulation
