#include "compare/levels/levels.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <random>
#include <string>

namespace runbench::comparison {
namespace {

using Times = std::vector<double>;

Times operator+(Times head, const Times& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

/// Nights around a time, with about 0.5% of noise.
Times around(double time, std::size_t nights) {
  constexpr std::array kNoise{1.0, 1.004, 0.995, 0.998, 1.007, 1.002, 0.994};
  Times times;
  for (std::size_t i = 0; i < nights; ++i) times.push_back(time * kNoise.at(i % kNoise.size()));
  return times;
}

GatedSeries timed(Times times) {
  return {.values = std::move(times), .margin = 0.02, .better = Better::lower, .is_timing = true};
}

Standing standing_of(const GatedSeries& series) {
  return judge_levels({{series}}, 1).cases.front();
}

/// Returns a letter for each of the last nights: `.` same, `?` unsure, `!` unsure and large, `X`
/// worse and `+` better.
std::string last_verdicts(const GatedSeries& series, std::size_t nights) {
  std::string letters;
  for (std::size_t end = series.values.size() - nights + 1; end <= series.values.size(); ++end) {
    GatedSeries earlier = series;
    earlier.values.resize(end);
    const MetricChange change = standing_of(earlier).change;
    const bool fails = change.large && change.verdict == Verdict::unsure;
    letters += fails ? '!' : std::string("+.X?").at(static_cast<std::size_t>(change.verdict));
  }
  return letters;
}

TEST(AcceptedLevels, ThreeNightsConfirmARegressionAndOnlyAFixEndsIt) {
  struct Row {
    const char* why;
    Times times;
    std::string verdicts;
  };
  const Times calm = around(100, 14);
  const std::vector<Row> rows{
      {"a steady series", calm, "............."},
      {"a regression stays", calm + around(110, 6), "??XXXX"},
      {"it still stays after months", calm + around(110, 200), "XX"},
      {"a large one never exits with 0", calm + around(125, 4), "!!XX"},
      {"a fix ends it at once", calm + around(110, 4) + around(100, 2), "XX.."},
      {"half a fix does not", calm + around(110, 4) + around(105, 3), "XXXXX"},
      {"one bad night", calm + Times{110, 100, 100}, "?.."},
      {"two bad nights", calm + Times{110, 110, 100}, "??."},
      {"a change within the margin", calm + around(100.7, 9), "........."},
      {"one earlier night is enough", Times{100} + around(125, 3), "!!X"},
      {"a short history switches no gate off", Times{100, 100, 110, 110, 110}, "??X"},
      {"an early fluke does not hide what follows", Times{100, 130, 100, 100, 106}, "!..?"},
      {"a lasting gain becomes the level", calm + around(90, 8) + around(100, 3), ".??X"},
      {"a lucky night does not", calm + Times{90, 100, 100, 100}, "+..."},
      {"nights without a value are skipped", calm + Times{110, NAN, 110, NAN, 110}, "X"},
      {"values around 0", Times{0, 0, 0, 0, 5, 5, 5}, "!!X"},
      {"negative values", Times{-100, -100, -100, -90, -90, -90}, "??X"},
  };
  for (const Row& row : rows)
    EXPECT_EQ(last_verdicts(timed(row.times), row.verdicts.size()), row.verdicts) << row.why;
}

TEST(AcceptedLevels, TheOnsetNamesTheLastGoodNight) {
  const Standing found = standing_of(timed(around(100, 14) + around(110, 30)));
  EXPECT_EQ(found.good, 13);
  EXPECT_EQ(found.first, 14);
  EXPECT_EQ(found.change.since.value_or(Onset()).nights, 30);
  EXPECT_FALSE(found.change.since.value_or(Onset()).gradual);
  EXPECT_NEAR(found.change.base.value_or(0), 100, 0.3);
}

TEST(AcceptedLevels, AnEarlierRegressionThatWasFixedIsNoDrift) {
  const Standing found =
      standing_of(timed(around(100, 14) + around(130, 4) + around(100, 2) + around(106, 3)));
  EXPECT_EQ(found.change.verdict, Verdict::worse);
  EXPECT_FALSE(found.change.since.value_or(Onset()).gradual);
  EXPECT_EQ(found.good, 19);
}

TEST(AcceptedLevels, DriftAddsUp) {
  Times times = around(100, 70);
  for (std::size_t night = 0; night < times.size(); ++night) times[night] *= std::pow(1.001, night);
  const Standing found = standing_of(timed(times));
  EXPECT_EQ(found.change.verdict, Verdict::worse);
  EXPECT_TRUE(found.change.since.value_or(Onset()).gradual);
  EXPECT_EQ(found.good, 0);
}

TEST(AcceptedLevels, AcceptingTakesTheNewestOfTwoSteps) {
  GatedSeries series = timed(around(100, 14) + around(110, 4) + around(118, 4));
  EXPECT_EQ(standing_of(series).newest_level, 18);
  series.acceptances[21] = 18;
  series.values = series.values + around(118, 3) + around(125, 3);
  EXPECT_EQ(last_verdicts(series, 7), "....??X");
}

TEST(AcceptedLevels, ExactAndDeterministicGatesNeedNoConfirmation) {
  GatedSeries series = timed({100, 100, 100, 105});
  EXPECT_EQ(last_verdicts(series, 1), "?") << "any timing can have a bad night";
  series.is_timing = false;
  EXPECT_EQ(last_verdicts(series, 1), "X");
  series.values = {100, 100, 100, 105, 100, 100, 100, 105, 100, 100, 100, 105};
  EXPECT_EQ(last_verdicts(series, 1), "?") << "it has shown that it is not deterministic";
  series = {.values = {2.5, 2.5, 2.4999}};
  EXPECT_EQ(last_verdicts(series, 2), ".X") << "an exact gate in both directions";
}

TEST(AcceptedLevels, RecordedFindingsCount) {
  const auto with = [](const std::map<std::size_t, Finding>& findings) {
    GatedSeries series = timed(around(100, 14) + around(110, 4));
    series.findings = findings;
    return series;
  };
  EXPECT_EQ(last_verdicts(with({{14, Finding::confirmed}}), 4), "XXXX");
  EXPECT_EQ(last_verdicts(with({{14, Finding::fluke}}), 4), ".??X");
  constexpr Finding kSlow = Finding::slow_night;
  EXPECT_EQ(last_verdicts(with({{14, kSlow}, {15, kSlow}, {16, kSlow}}), 4), "..XX");
  EXPECT_EQ(standing_of(with({{14, Finding::environment}})).change.finding, Finding::environment);
  EXPECT_EQ(standing_of(with({{14, kSlow}})).good, 13);
  EXPECT_EQ(standing_of(with({{14, kSlow}, {15, Finding::confirmed}})).first, 15);
}

/// Forty nights of twenty cases with 0.5% of noise, of which the first few change on the last four.
SuiteStanding judge_suite(double common_noise, std::size_t changed, double factor) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution noise(-std::sqrt(3.0), std::sqrt(3.0));
  SuiteSeries suite{std::vector(20, timed({}))};
  for (int night = 0; night < 40; ++night) {
    const double common = common_noise * noise(random);
    for (std::size_t i = 0; i < suite.cases.size(); ++i) {
      const double time = night >= 36 && i < changed ? factor : 1;
      suite.cases[i].values.push_back(time * std::exp(common + 0.005 * noise(random)));
    }
  }
  return judge_levels(suite, suite.cases.size());
}

TEST(AcceptedLevels, TheCommonEffectHidesNothingAndInventsNothing) {
  struct Row {
    const char* why;
    double common_noise;
    std::size_t changed;
    double factor;
    int own_findings;
    int in_shift;
  };
  const std::vector<Row> rows{
      {"a noisy machine", 0.03, 0, 1, 0, 0},
      {"one case on a noisy machine", 0.03, 1, 1.1, 1, 0},
      {"every case is one finding", 0.002, 20, 1.05, 0, 20},
      {"so are most cases", 0.002, 14, 1.1, 0, 14},
      {"a gain in most cases is no regression of the rest", 0.002, 14, 0.8, 0, 0},
  };
  for (const Row& row : rows) {
    const SuiteStanding found = judge_suite(row.common_noise, row.changed, row.factor);
    std::array<int, 2> worse{};
    for (const Standing& one : found.cases)
      worse.at(one.change.in_shift ? 1 : 0) += one.change.verdict == Verdict::worse ? 1 : 0;
    EXPECT_EQ(worse, (std::array{row.own_findings, row.in_shift})) << row.why;
  }
}

}  // namespace
}  // namespace runbench::comparison
