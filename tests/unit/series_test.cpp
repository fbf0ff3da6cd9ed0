// The compact forms of a long log's samples, against plain ones.
#include "measure/series.hpp"

#include <map>
#include <random>
#include <set>

#include "measure/robust.hpp"
#include "measure/steps.hpp"
#include "measure/summary.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

using measure::Sample;

/// Steps that mostly rise by a stride, and now and then repeat, fall back, leap or are absent.
std::vector<Sample> wandering_samples(unsigned seed) {
  std::mt19937_64 random(seed);
  std::vector<Sample> samples;
  std::int64_t step = 0;
  const std::int64_t stride = seed % 3 == 0 ? 1000 : 1;
  for (unsigned i = 0; i < seed; ++i) {
    const auto dice = static_cast<std::int64_t>(seed % 4 == 0 ? 99 : random() % 100);
    step = std::max<std::int64_t>(0, step + (dice < 20 ? dice - 10 : stride));
    samples.push_back({static_cast<double>(random() % 1000),
                       dice == 20 ? -1 : (dice == 21 ? measure::kMaxStep : step),
                       static_cast<std::uint8_t>(random() % 128), random() % 8 == 0});
  }
  return samples;
}

template <class Samples>
auto as_tuples(const Samples& samples) {
  std::vector<std::tuple<double, std::int64_t, int, bool>> tuples;
  for (const Sample& sample : samples)
    tuples.emplace_back(sample.value, sample.step, sample.digits, sample.is_warmup);
  return tuples;
}

double sorted_median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

TEST(Series, GivesBackItsSamplesAndTheLastOfEachStep) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    const std::vector<Sample> samples = wandering_samples(seed);
    measure::Series series;
    std::map<std::int64_t, Sample> by_step;
    for (const Sample& sample : samples) {
      series.push_back(sample);
      if (sample.step >= 0) by_step[sample.step] = sample;
    }
    std::vector<Sample> last;
    for (const auto& [step, sample] : by_step) last.push_back(sample);

    ASSERT_EQ(as_tuples(series), as_tuples(samples)) << seed;
    ASSERT_EQ(as_tuples(series.last_of_each_step()), as_tuples(last)) << seed;
    ASSERT_EQ(series.is_curve(), last.empty() || as_tuples(last) == as_tuples(samples)) << seed;
  }
}

TEST(Series, WarmUpIsLeftOutWhereverItStands) {
  const measure::Series two_ranks{{90, 1}, {3, 2}, {5, 3}, {80, 1}, {4, 2}};
  EXPECT_EQ(measure::summarise(two_ranks, {.summary = Summary::mean, .warmup = 1}), 4);
  EXPECT_EQ(measure::summarise(two_ranks, {.summary = Summary::max, .warmup = 2}), 5);
  EXPECT_EQ(measure::summarise(two_ranks, {.summary = Summary::last}), 5);
  EXPECT_EQ(measure::summarise({{9, 10}, {1, 20}, {3, 30}}, {.warmup = 1}), 2);
  EXPECT_EQ(measure::summarise({{9}, {1}, {3}}, {.warmup = 3}), std::nullopt);
}

TEST(StepSet, CountsEachStepOnce) {
  for (unsigned seed = 1; seed < 300; ++seed) {
    measure::StepSet steps;
    std::set<std::int64_t> plain;
    for (const Sample& sample : wandering_samples(seed)) {
      if (sample.step < 0) continue;
      ASSERT_EQ(steps.insert(sample.step), plain.insert(sample.step).second) << seed;
      ASSERT_EQ(steps.highest(), *plain.rbegin());
    }
    ASSERT_EQ(steps.size(), std::ssize(plain));
  }
}

TEST(Median, IsExactWhateverTheLengthAndTheTies) {
  std::mt19937_64 random(1);
  for (const std::size_t size : {1, 2, 3, 100, 2500, 2501, 30'000, 30'001}) {
    for (const std::size_t distinct : {1, 2, 3, 50, 1'000'000}) {
      std::vector<double> values(size);
      for (double& value : values) value = static_cast<double>(random() % distinct);
      ASSERT_EQ(measure::median(values), sorted_median(values)) << size << ' ' << distinct;
    }
  }
  EXPECT_EQ(measure::median(std::vector{HUGE_VAL, 1.0, HUGE_VAL}), HUGE_VAL);
  EXPECT_EQ(measure::median(std::vector{-HUGE_VAL, 1.0, -HUGE_VAL}), -HUGE_VAL);
  EXPECT_EQ(measure::median(std::vector<double>{NAN, 1, NAN, 2}), 1.5);
}

TEST(Median, AnUnluckyDrawGivesNoAnswer) {
  const std::vector<double> values{1, 2, 3, 4};
  for (const double drawn : {2, 3, 9}) {
    measure::Bracket bracket(std::vector<double>(100, drawn));
    bracket.fill(values, std::identity());
    EXPECT_EQ(bracket.median(), std::nullopt) << drawn;
  }
}

}  // namespace
}  // namespace runbench::test
