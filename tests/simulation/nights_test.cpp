#include "nights.hpp"

#include <gtest/gtest.h>

namespace runbench::simulation {
namespace {

constexpr int kNights = 200;

TEST(Simulation, CompareSeldomRaisesAFalseAlarm) {
  EXPECT_LE(simulate_compare({}, {}, 5, kNights, 1).alarms, 0.05);
}

TEST(Simulation, TheMarginAloneWouldRaiseOneEveryNight) {
  EXPECT_GE(simulate_compare({}, {}, 1, 20, 1).alarms, 0.99);
}

TEST(Simulation, CompareCatchesFivePercent) {
  EXPECT_GE(simulate_compare({}, {0.05}, 5, kNights, 2).first_worse, 0.70);
}

TEST(Simulation, AbSeldomRaisesAFalseAlarm) {
  EXPECT_LE(simulate_ab({}, {}, kNights, 3).alarms, 0.05);
}

TEST(Simulation, AbCatchesThreePercentInFewRuns) {
  const Tally tally = simulate_ab({}, {0.03}, kNights, 4);
  EXPECT_GE(tally.first_worse, 0.90);
  EXPECT_LE(tally.runs, 6);
}

TEST(Simulation, AbIsNotFooledByDrift) {
  EXPECT_LE(simulate_ab({.cases = 20, .drift = 0.2}, {}, kNights, 5).alarms, 0.05);
}

TEST(Simulation, AbStaysWithAGainUntilItIsCertain) {
  EXPECT_GE(simulate_ab({.cases = 12}, {-0.05}, kNights, 6).first_better, 0.85);
}

}  // namespace
}  // namespace runbench::simulation
