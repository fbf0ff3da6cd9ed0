#include "launch/gate_watch.hpp"

#include "measure/aggregate.hpp"
#include "runbench/compare.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

using std::chrono::seconds;

/// A sweep whose base has three runs of 100 in every case, and a clock that comparisons advance.
class GateWatch : public testing::Test {
 protected:
  static constexpr int kCases = 50;

  GateWatch() {
    for (int n = 0; n < kCases; ++n) {
      sweep_.cases.push_back({.id = "n=" + std::to_string(n), .params = Value::Map{{"n", n}}});
      base_.cases.push_back(sweep_.cases.back());
      give_runs(base_, n, {100, 100, 100});
    }
  }

  static void give_runs(Results& side, int n, const std::vector<std::optional<double>>& speeds) {
    for (const std::optional<double>& speed : speeds) {
      side.cases[n].runs.push_back(
          {.status = Status::ok, .metrics = {{"speed", {speed, "", Better::higher}}}});
    }
    measure::aggregate(side);
  }

  launch::GateWatch watch() {
    return {
        {compare(base_, sweep_, suite_, registry_), suite::read_config(suite_.document()).judging},
        [this] {
          ++comparisons_;
          now_ += seconds(1);
          return compare(base_, sweep_, suite_, registry_);
        },
        [this] { return now_; }};
  }

  bool stops_at(launch::GateWatch& watch, int n, const std::vector<std::optional<double>>& speeds) {
    give_runs(sweep_, n, speeds);
    return watch.finds_regression(sweep_.cases[n]);
  }

  int comparisons() const { return comparisons_; }
  void wait(seconds time) { now_ += time; }
  void gate_every_step() { sweep_.gates.front().every_step = true; }

 private:
  Results base_{.gates = {{"speed"}}};
  Results sweep_ = base_;
  Suite suite_;
  Registry registry_;
  launch::GateWatch::Clock::time_point now_;
  int comparisons_ = 0;
};

TEST_F(GateWatch, ComparesOnlyForACaseOutsideItsMargin) {
  launch::GateWatch gates = watch();
  for (int n = 0; n < kCases - 1; ++n)
    EXPECT_FALSE(stops_at(gates, n, {n % 2 == 0 ? 99 : 150})) << n;
  EXPECT_EQ(comparisons(), 0);
  EXPECT_TRUE(stops_at(gates, kCases - 1, {50}));
  EXPECT_EQ(comparisons(), 1);
}

TEST_F(GateWatch, StopsAtAMissingFigure) {
  launch::GateWatch gates = watch();
  EXPECT_TRUE(stops_at(gates, 0, {std::nullopt}));
}

TEST_F(GateWatch, CannotClearACurveByItsSummary) {
  gate_every_step();
  launch::GateWatch gates = watch();
  stops_at(gates, 0, {100});
  EXPECT_EQ(comparisons(), 1);
}

TEST_F(GateWatch, RationsComparisonsThatFindNothingButForgetsNoCase) {
  launch::GateWatch gates = watch();
  for (int n = 0; n < 40; ++n) EXPECT_FALSE(stops_at(gates, n, {60, 95, 130})) << n;
  EXPECT_EQ(comparisons(), 3);

  EXPECT_FALSE(stops_at(gates, 40, {1, 1, 1})) << "there is no time to judge it yet";
  wait(seconds(10));
  EXPECT_TRUE(stops_at(gates, 41, {100}));
}

}  // namespace
}  // namespace runbench::test
