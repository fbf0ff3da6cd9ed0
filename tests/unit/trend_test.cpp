#include "compare/trends/change_points.hpp"

#include <numeric>
#include <random>

#include "support/workspace.hpp"

namespace runbench::test {
namespace {

using Nights = std::vector<double>;

/// Segments, each as its length and its level.
Nights segments(std::initializer_list<std::pair<std::size_t, double>> parts) {
  Nights values;
  for (const auto& [length, level] : parts) values.insert(values.end(), length, level);
  return values;
}

Nights noisy(Nights values, double noise = 0.01) {
  std::mt19937 random(7);
  for (double& value : values) value *= std::normal_distribution(1.0, noise)(random);
  return values;
}

Nights sloped(Nights values, double change) {
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] *= 1 + change * static_cast<double>(i) / static_cast<double>(values.size() - 1);
  return values;
}

Trend analysed(const Nights& values, const Gate& gate = {}) {
  Trend trend{.better = Better::higher,
              .entries = std::vector<std::size_t>(values.size()),
              .values = values};
  std::iota(trend.entries.begin(), trend.entries.end(), 0);
  comparison::find_change_points(std::array{&trend}, gate, 1);
  return trend;
}

std::vector<std::size_t> indices_of(const Trend& trend) {
  std::vector<std::size_t> places;
  for (const ChangePoint& point : trend.change_points) places.push_back(point.after);
  return places;
}

TEST(Trends, FindLastingStepsAndNothingElse) {
  struct Row {
    std::string why;
    Nights values;
    std::vector<std::size_t> wanted;
  };
  const std::vector<Row> rows{
      {"one night", {5}, {}},
      {"a constant", Nights(60, 0.1), {}},
      {"zeros", Nights(60, 0), {}},
      {"the shortest that can tell", segments({{3, 100}, {3, 90}}), {3}},
      {"a regression that was fixed", noisy(segments({{25, 100}, {4, 85}, {31, 100}})), {25, 29}},
      {"two bad nights", noisy(segments({{25, 100}, {2, 50}, {33, 100}})), {}},
      {"two bad nights at the end", noisy(segments({{58, 100}, {2, 50}})), {}},
      {"a third", noisy(segments({{58, 100}, {3, 50}})), {58}},
      {"stairs", noisy(segments({{100, 100}, {31, 93}, {500, 86}, {20, 120}})), {100, 131, 631}},
      {"a step within the margin", segments({{30, 100}, {30, 99}}), {}},
      {"a slope", sloped(noisy(Nights(200, 100)), -0.2), {}},
      {"a step on a slope", sloped(noisy(segments({{80, 100}, {120, 110}})), -0.2), {80}},
      {"from zero", segments({{10, 0}, {10, 3}}), {10}},
      {"below zero", noisy(segments({{10, -5}, {10, -6}})), {10}},
  };
  for (const Row& row : rows) EXPECT_EQ(indices_of(analysed(row.values)), row.wanted) << row.why;
}

TEST(Trends, TellDriftFromSteps) {
  EXPECT_NEAR(analysed(sloped(noisy(Nights(200, 100)), -0.1)).drift.value_or(0), -0.1, 0.01);
  EXPECT_FALSE(analysed(noisy(segments({{30, 100}, {30, 80}}))).drift);
  EXPECT_NEAR(analysed(segments({{20, 100}, {20, 98.5}, {20, 97}})).drift.value_or(0), -0.03, 1e-6)
      << "steps within the margin add up";
}

TEST(Trends, FollowTheGate) {
  const Nights gain = segments({{10, 100}, {10, 105}});
  EXPECT_EQ(analysed(gain).change_points.at(0).verdict, Verdict::better);
  EXPECT_EQ(analysed(gain, {.two_sided = true}).change_points.at(0).verdict, Verdict::worse);
  EXPECT_THAT(indices_of(analysed(segments({{10, 2.5}, {10, 2.501}}), {.margin = 0})),
              ElementsAre(10));
}

TEST(Trends, NoiseLeavesOutStepsAndAWildNight) {
  const Nights values = noisy(segments({{200, 100}, {1, 10}, {99, 100}, {200, 50}}), 0.02);
  EXPECT_NEAR(analysed(values).noise.value_or(0), 0.02, 0.002);
  EXPECT_FALSE(analysed({1, 2}).noise);
}

}  // namespace
}  // namespace runbench::test
