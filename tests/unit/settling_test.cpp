#include "measure/settling.hpp"

#include <cmath>
#include <random>

#include "support/workspace.hpp"

namespace runbench::test {
namespace {

using Rates = std::vector<double>;

/// `head`, and then about 1000 with 1% of noise.
Rates rates(Rates head, std::size_t count, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<double> steady(1000, 10);
  while (head.size() < count) head.push_back(steady(random));
  return head;
}

Rates with_every(Rates values, std::size_t stride, double value) {
  for (std::size_t i = stride; i < values.size(); i += stride) values[i] = value;
  return values;
}

Rates tilted(Rates values, double change) {
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] *= 1 + change * static_cast<double>(i) / static_cast<double>(values.size());
  return values;
}

measure::Series series_of_rates(const Rates& values, int stride = 1) {
  measure::Series series;
  measure::Sample sample{.step = 0};
  for (const double value : values) {
    sample.value = value;
    sample.step += stride;
    series.push_back(sample);
  }
  return series;
}

Words warnings_about(const Rates& values, int stride = 1) {
  const measure::Series series = series_of_rates(values, stride);
  const Metric metric =
      measure::with_rule_settled({.name = "throughput", .warmup = kAutoWarmup}, series);
  Words warnings;
  for (const measure::StabilityWarning& doubt : measure::stability_warnings(series, metric))
    warnings.push_back(doubt.warning);
  return warnings;
}

TEST(Settling, CutsTheWarmUpAndNoMore) {
  struct Row {
    std::string why;
    Rates values;
    std::size_t wanted;
  };
  const std::vector<Row> rows{
      {"compilation", {3, 1000, 1001, 999, 1000, 1002}, 1},
      {"a ramp", {100, 400, 700, 900, 1000, 1001, 999, 1000, 1002, 1000, 998, 1000}, 4},
      {"a second compilation", {3, 1000, 5, 1000, 1001, 999, 1000, 1002, 1000}, 3},
      {"a start that is too fast", {INFINITY, 2000, 1000, 1000, 1000, 1000}, 2},
      {"a constant", Rates(50, 7), 0},
      {"zeros", Rates(50, 0), 0},
      {"a wobble too small to matter", {1001, 1001, 1000, 1000, 1000, 1000, 1000, 1000}, 0},
      {"a stall in mid-run is no warm-up", with_every(Rates(100, 1000), 40, 10), 0},
      {"never more than half", {1, 2, 4, 8, 1000, 1000, 1000, 1000}, 4},
      {"too short to tell", {3, 1000, 1000}, 0},
      {"a NaN is not hidden", {NAN, 1000, 1000, 1000, 1000}, 0},
      {"nothing", {}, 0},
  };
  for (const Row& row : rows) EXPECT_EQ(measure::settling_point(row.values), row.wanted) << row.why;
}

TEST(Settling, HoldsAmidNoise) {
  int trimmed = 0;
  int warned = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    trimmed += measure::settling_point(rates({}, 100, seed)) > 0 ? 1 : 0;
    warned += warnings_about(rates({}, 100, seed)).empty() ? 0 : 1;
    const std::size_t cut = measure::settling_point(rates({10, 500, 800, 900}, 100, seed));
    EXPECT_TRUE(cut >= 4 && cut <= 30) << cut;
  }
  EXPECT_LE(trimmed, 10);
  EXPECT_EQ(warned, 0);
}

TEST(Settling, LeavesLossesAndPeaksWhole) {
  const measure::Series series = series_of_rates({9, 5, 1, 1, 1, 1});
  const auto warmup = [&](const char* name, Summary rule) {
    return measure::with_rule_settled({.name = name, .summary = rule, .warmup = kAutoWarmup},
                                      series)
        .warmup;
  };
  EXPECT_EQ(warmup("step_time", Summary::mean), 2);
  EXPECT_EQ(warmup("train_loss", Summary::mean), 0);
  EXPECT_EQ(warmup("peak_memory", Summary::max), 0);
}

TEST(Settling, WarnsOfWhatWeakensAFigure) {
  EXPECT_THAT(warnings_about(tilted(rates({}, 200), -0.3)),
              ElementsAre(HasSubstr("falls by more than 5%")));
  EXPECT_THAT(warnings_about(tilted(rates({}, 200), 0.4)), ElementsAre(HasSubstr("rises")));
  EXPECT_THAT(warnings_about(tilted(rates({}, 200), -0.03)), IsEmpty());

  EXPECT_THAT(warnings_about(with_every(rates({}, 200), 50, 50)), ElementsAre(HasSubstr("stalls")));
  EXPECT_THAT(warnings_about(with_every(rates({}, 200), 150, 100)), IsEmpty()) << "a checkpoint";
  EXPECT_THAT(warnings_about(rates({1, 20}, 200)), IsEmpty()) << "a warm-up";

  EXPECT_THAT(warnings_about({1000, 1000, 1000}), ElementsAre(HasSubstr("fewer than 5 steps")));
  EXPECT_THAT(warnings_about({1000, 1000, 1000}, 10), IsEmpty()) << "each stands for ten steps";
  EXPECT_THAT(warnings_about({1000}), IsEmpty()) << "a total";
}

TEST(Settling, ACurveSaysHowManyOfItsValuesAreWarmUp) {
  const measure::Series two_ranks{{5, 10, 0, true}, {6, 20}, {7, 30}, {5, 10, 0, true}, {8, 20}};
  EXPECT_THAT(measure::curve_of(two_ranks, {}).values, ElementsAre(5, 8, 7));
  EXPECT_EQ(measure::curve_of(two_ranks, {}).warmup, 1) << "as the parser marked it";
  EXPECT_EQ(measure::curve_of(two_ranks, {.warmup = 2}).warmup, 2);
  EXPECT_EQ(measure::curve_of(two_ranks, {.warmup = 9}).warmup, 3);
  EXPECT_EQ(measure::curve_of(two_ranks, {.summary = Summary::last, .warmup = 2}).warmup, 0);
}

}  // namespace
}  // namespace runbench::test
