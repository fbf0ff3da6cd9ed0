#include "compare/statistics/noise.hpp"

#include <cmath>

#include "compare/gates/verdicts.hpp"
#include "measure/aggregate.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

using Numbers = std::vector<double>;

CaseResult case_with(const std::vector<RunResult>& runs) {
  Results results{.cases = {{.runs = runs}}};
  measure::aggregate(results);
  return results.cases.front();
}

MetricChange judge_runs(const std::vector<RunResult>& base, const std::vector<RunResult>& candidate,
                        const Gate& gate, const comparison::TestSettings& settings = {}) {
  const CaseResult before = case_with(base);
  const CaseResult after = case_with(candidate);
  return comparison::judge_cases({{&before, &after}}, {{gate}}, settings).front().metrics.at("m");
}

std::vector<RunResult> runs_with(const Numbers& values, Better better = Better::higher) {
  std::vector<RunResult> runs;
  for (const double value : values)
    runs.push_back({.status = Status::ok, .metrics = {{"m", {value, "", better}}}});
  return runs;
}

std::vector<RunResult> runs_with_series(const std::vector<Numbers>& series) {
  std::vector<RunResult> runs;
  for (const Numbers& values : series)
    runs.emplace_back(runs_with({values.back()}, Better::lower).front()).curves["m"] = {values};
  return runs;
}

TEST(Noise, AStrayStepIsNotWhereSeriesPart) {
  Numbers means(30, 100);
  means[3] = means[18] = means[19] = 104;  // Likely, but not certain.
  std::fill(means.begin() + 20, means.end(), 130);
  const auto scattered = [](const Numbers& middle) {
    std::vector<Numbers> series(3, middle);
    for (double& value : series.front()) --value;
    for (double& value : series.back()) ++value;
    return runs_with_series(series);
  };
  const MetricChange change = judge_runs(scattered(Numbers(30, 100)), scattered(means),
                                         {.metric = "m", .every_step = true});
  EXPECT_EQ(change.verdict, Verdict::worse);
  EXPECT_EQ(change.first_difference.value_or(StepDifference()).step, 19);
}

TEST(Noise, DecidesWhatAChangeMeans) {
  struct Row {
    std::string_view why;
    Numbers base, candidate;
    Verdict wanted;
    bool has_interval = true;
    bool two_sided = false;
  };
  const std::vector<Row> rows{
      {"certain, and past the margin", {99, 100, 101}, {89, 90, 91}, Verdict::worse},
      {"as large, and lost in noise", {80, 100, 120}, {70, 90, 110}, Verdict::unsure},
      {"certain, and within the margin", {99.9, 100, 100.1}, {98.9, 99, 99.1}, Verdict::same},
      {"no change, and no proof of that", {90, 100, 110}, {90, 100, 110}, Verdict::unsure},
      {"a certain gain", {99, 100, 101}, {109, 110, 111}, Verdict::better},
      {"an uncertain gain is no regression", {98, 100, 102}, {101, 103, 105}, Verdict::same},
      {"unless both ways count", {98, 100, 102}, {101, 103, 105}, Verdict::unsure, true, true},
      {"a negative figure that falls", {-99, -100, -101}, {-109, -110, -111}, Verdict::worse},
      {"exact repeats", {100, 100}, {97, 97}, Verdict::worse},
      {"repeats on one side", {90, 100, 110}, {95}, Verdict::unsure},
      {"single runs", {100}, {95}, Verdict::worse, false},
      {"a change of sign", {1, 2}, {-1, -2}, Verdict::worse, false},
      {"zero throughout", {0, 0}, {0, 0}, Verdict::same, false},
      {"not a number", {1, 2}, {NAN, 1}, Verdict::worse, false},
  };
  for (const Row& row : rows) {
    const MetricChange change =
        judge_runs(runs_with(row.base), runs_with(row.candidate), {"m", 0.02, row.two_sided});
    EXPECT_EQ(change.verdict, row.wanted) << row.why;
    EXPECT_EQ(change.interval.has_value(), row.has_interval) << row.why;
    EXPECT_EQ(change.runs_to_settle.has_value(), row.wanted == Verdict::unsure) << row.why;
  }
}

TEST(Noise, TheIntervalIsStudents) {
  const MetricChange change =
      judge_runs(runs_with({99, 100, 101}), runs_with({89.1, 90, 90.9}), {"m"});
  const double reach = 2.776445 * 0.01 * std::sqrt(2.0 / 3);  // The 97.5% point for 4 degrees.
  EXPECT_NEAR(change.noise.value_or(0), 0.01, 1e-12);
  EXPECT_THAT(change.interval.value_or(std::array{0.0, 0.0}),
              ElementsAre(::testing::DoubleNear(0.9 * std::exp(-reach) - 1, 1e-7),
                          ::testing::DoubleNear(0.9 * std::exp(reach) - 1, 1e-7)));
}

TEST(Noise, TheAdvisedRunsDoSettleIt) {
  const auto judge_at = [](int runs) {
    Numbers values;
    for (int i = 0; i < runs; ++i) values.push_back(i % 2 == 0 ? 97 : 103);
    return judge_runs(runs_with(values), runs_with(values), {"m"});
  };
  const int advised = judge_at(6).runs_to_settle.value_or(0);
  EXPECT_EQ(judge_at(advised).verdict, Verdict::same);
  EXPECT_EQ(judge_at(advised * 2 / 3).verdict, Verdict::unsure);
}

TEST(Noise, KnownNoiseGivesSingleRunsAnIntervalAndOutweighsLuckyRepeats) {
  const comparison::TestSettings settings{.known_noise = [](const CaseResult&, const std::string&) {
    return comparison::Noise{0.03, 40};
  }};
  EXPECT_EQ(judge_runs(runs_with({100}), runs_with({95}), {"m"}, settings).verdict,
            Verdict::unsure);
  EXPECT_EQ(judge_runs(runs_with({100}), runs_with({80}), {"m"}, settings).verdict, Verdict::worse);
  EXPECT_EQ(judge_runs(runs_with({100, 100}), runs_with({95, 95}), {"m"}, settings).noise, 0.03);
}

TEST(Noise, PairingSeesThroughADrift) {
  const auto base = runs_with({80, 90, 100, 110, 120});
  const auto candidate = runs_with({76, 85.6, 95, 104.4, 114});
  EXPECT_EQ(judge_runs(base, candidate, {"m"}).verdict, Verdict::unsure);
  EXPECT_EQ(judge_runs(base, candidate, {"m"}, {.rounds = comparison::Rounds()}).verdict,
            Verdict::worse);
}

TEST(Noise, ShrinksTowardsTheCrowdButNotFromFarOutsideIt) {
  std::vector<comparison::Noise> cases(60, {0.01, 4});
  cases[0].sd = 0.004;
  cases[1].sd = 0;
  cases[2].sd = 0.1;
  const auto shrink = [&] {
    std::vector<comparison::Noise*> pointers;
    for (comparison::Noise& noise : cases) pointers.push_back(&noise);
    comparison::shrink_together(pointers);
  };
  shrink();
  EXPECT_GT(cases[0].sd, 0.009);
  EXPECT_GT(cases[0].dof, 20);
  EXPECT_GT(cases[1].sd, 0.009) << "among noisy cases, equal repeats are luck";
  EXPECT_EQ(cases[2].sd, 0.1);

  cases.resize(200, {0, 4});
  shrink();
  EXPECT_EQ(cases.back().sd, 0) << "where most cases repeat exactly, they are not";
}

TEST(Noise, ACurveMustPartByMoreThanItsRepeatsDo) {
  struct Row {
    std::string_view why;
    std::vector<Numbers> base, candidate;
    double margin;
    Verdict wanted;
  };
  const std::vector<Numbers> steady{{9, 5.00}, {9, 5.01}, {9, 4.99}};
  const std::vector<Numbers> wild{{9, 4.5}, {9, 5.0}, {9, 5.5}};
  const std::vector<Row> rows{
      {"small scatter", steady, steady, 0.02, Verdict::same},
      {"scatter past the margin", wild, wild, 0.02, Verdict::unsure},
      {"a shift", steady, {{9, 5.5}, {9, 5.51}, {9, 5.49}}, 0.02, Verdict::worse},
      {"a shift at a step with no scatter", wild, {{8, 4.5}, {8, 5.5}}, 0.02, Verdict::worse},
      {"no longer exact", {{9, 5}, {9, 5}}, steady, 0, Verdict::worse},
      {"never exact", steady, steady, 0, Verdict::unsure},
      {"a run of another length", steady, {{9, 5}, {9}}, 0.02, Verdict::unchecked},
  };
  for (const Row& row : rows) {
    EXPECT_EQ(judge_runs(runs_with_series(row.base), runs_with_series(row.candidate),
                         {"m", row.margin, true, true})
                  .verdict,
              row.wanted)
        << row.why;
  }
}

}  // namespace
}  // namespace runbench::test
