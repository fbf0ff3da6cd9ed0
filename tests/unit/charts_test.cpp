#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>

#include "measure/summary.hpp"
#include "report/html/svg.hpp"

namespace runbench::reports {
namespace {

TEST(Thinning, KeepsEndsSpikesDipsAndGaps) {
  std::vector<double> values(100'000, 1);
  values[31'234] = 50;
  values[31'235] = -50;
  values[31'236] = NAN;
  const std::vector<std::size_t> kept = measure::thinned(values, 100);
  EXPECT_THAT(kept, ::testing::IsSupersetOf({0, 31'234, 31'235, 31'236, 99'999}));
  EXPECT_LE(kept.size(), 302);
  EXPECT_THAT(measure::thinned(std::vector<double>{1, 1, 1}, 100), ::testing::ElementsAre(0, 1, 2));
}

TEST(ChartScale, ChoosesRoundTicks) {
  using Kind = Axis::Kind;
  struct Row {
    std::string why;
    Kind kind;
    Extent extent;
    std::vector<std::string> labels;
  };
  const std::vector<Row> rows{
      {"thousands", Kind::from_zero, {9'000, 21'000}, {"0", "5k", "10k", "15k", "20k"}},
      {"close values", Kind::linear, {1.2340, 1.2343}, {"1.2340", "1.2341", "1.2342", "1.2343"}},
      {"steps are whole", Kind::whole, {1, 3}, {"1", "2", "3"}},
      {"a change", Kind::percent, {1, 4}, {"0%", "+1%", "+2%", "+3%", "+4%"}},
      {"a wide range", Kind::log_if_wide, {1, 20}, {"1", "2", "5", "10", "20"}},
      {"no logarithm of 0", Kind::log_if_wide, {0, 20}, {"0", "5", "10", "15", "20"}},
  };
  for (const Row& row : rows) {
    const Scale scale({.kind = row.kind}, row.extent);
    std::vector<std::string> labels;
    for (const Tick& tick : scale.ticks()) labels.push_back(tick.label);
    EXPECT_EQ(labels, row.labels) << row.why;
  }
}

TEST(ChartScale, PlacesAnyTwoValues) {
  using Limits = std::numeric_limits<double>;
  const std::vector<double> values{0,   Limits::denorm_min(), 1e-200,    1,  1 + 1e-15, 1e18,
                                   -1., Limits::max(),        -HUGE_VAL, NAN};
  for (const auto kind : {Axis::Kind::linear, Axis::Kind::from_zero, Axis::Kind::log_if_wide}) {
    for (std::size_t pair = 0; pair < values.size() * values.size(); ++pair) {
      Extent extent;
      extent.include(values[pair / values.size()]);
      extent.include(values[pair % values.size()]);
      const Scale scale({.kind = kind}, extent);
      EXPECT_THAT(scale.ticks().size(), ::testing::AllOf(::testing::Ge(2), ::testing::Le(9)))
          << pair;
      EXPECT_FALSE(std::isnan(scale.position(1))) << pair;
    }
  }
}

TEST(Thinning, ALongSeriesKeepsItsSpikeAndItsSteps) {
  measure::Series series;
  for (std::int64_t i = 1; i <= 100'000; ++i) series.push_back({i == 54'321 ? 9.0 : 1.0, 10 * i});
  const Curve curve = measure::thinned_curve_of(series, {.name = "throughput"});
  EXPECT_LT(curve.values.size(), 5000U);
  EXPECT_EQ(curve.steps.at(std::ranges::max_element(curve.values) - curve.values.begin()), 543'210);
  EXPECT_EQ(curve.steps.back(), 1'000'000);
}

}  // namespace
}  // namespace runbench::reports
