#include "histories.hpp"

#include "support/workspace.hpp"

namespace runbench::simulation {
namespace {

TEST(SimulatedHistories, AStepIsPlacedWithinOneNight) {
  for (const std::size_t cases : {1, 120}) {
    const auto [placed, in_range] = find_steps({}, cases, 1000);
    EXPECT_GE(placed, 0.9) << cases;
    EXPECT_GE(in_range, 0.9) << cases;
  }
}

TEST(SimulatedHistories, AFlatOneSeldomHasAChangePoint) {
  for (const std::size_t nights : {8, 20, 60})
    EXPECT_LE(false_change_points({}, 1, nights, 1000), 0.05) << nights;
  EXPECT_LE(false_change_points({.heavy_tails = true}, 1, 60, 1000), 0.05);
}

using HistoryNoise = test::Workspace;

TEST_F(HistoryNoise, SingleRunsAreJudgedByTheHistorysNoise) {
  const auto [false_alarms, caught] = judge_by_history({}, 10, 60, path("history.db"));
  EXPECT_LE(false_alarms, 0.05);
  EXPECT_GE(caught, 0.7);
}

}  // namespace
}  // namespace runbench::simulation
