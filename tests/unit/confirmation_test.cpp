#include "compare/confirmation.hpp"

#include <gtest/gtest.h>

#include <string>

#include "compare/compare.hpp"
#include "measure/aggregate.hpp"
#include "runbench/exit_code.hpp"

namespace runbench::comparison {
namespace {

RunResult run_taking(double seconds) {
  return {.status = Status::ok, .metrics = {{"time", {seconds, "s", Better::lower}}}};
}

/// Each case has runs that differ by `scatter`, around its time.
Results sweep_taking(const std::vector<double>& times, const std::vector<double>& scatter) {
  Results results{.gates = {{"time"}}};
  for (const double time : times) {
    const std::size_t number = results.cases.size();
    CaseResult& result = results.cases.emplace_back(
        CaseResult{.id = std::to_string(number), .params = Value::Map{{"n", number}}});
    for (const double offset : scatter) result.runs.push_back(run_taking(time + offset));
  }
  measure::aggregate(results);
  return results;
}

/// Compares the times with a base in which each case took 100 seconds.
Comparison compared_with_100(const std::vector<double>& times,
                             const std::vector<double>& scatter = {0},
                             const suite::Judging& judging = {}) {
  Results base = sweep_taking(std::vector(times.size(), 100.0), scatter);
  Results candidate = sweep_taking(times, scatter);
  Matching matching = match_cases(base, candidate, judging);
  return judge(std::move(matching), std::move(base), std::move(candidate), {});
}

/// Answers with times that scatter a little, until it has done `most` reruns.
RerunCallback reruns_taking(std::optional<double> base, double candidate, int most = 100) {
  return [=, done = 0](const Suspect&) mutable -> std::optional<Rerun> {
    if (done == most) return std::nullopt;
    const double offset = ++done % 2 == 0 ? 0.2 : -0.2;
    return Rerun{base ? std::optional(run_taking(*base - offset)) : std::nullopt,
                 run_taking(candidate + offset)};
  };
}

TEST(Confirmations, RerunsTellCodeFromChanceAndFromTheEnvironment) {
  struct Row {
    const char* why;
    double first;
    std::optional<double> old_reruns;
    double new_reruns;
    Finding finding;
    int code;
    bool environment_changed = false;
  };
  const std::vector<Row> rows{
      {"the code", 110, 100, 110, Finding::confirmed, 1},
      {"the code, whatever else changed", 110, 100, 110, Finding::confirmed, 1, true},
      {"the code, on a slow night", 120, 110, 120, Finding::confirmed, 1},
      {"a fluke", 110, 100, 100, Finding::fluke, 0},
      {"a large fluke", 150, 100, 100, Finding::fluke, 0},
      {"a changed environment", 110, 110, 110, Finding::environment, 1, true},
      {"a slow night", 110, 110, 110, Finding::slow_night, 0},
      {"a large slowdown with no later nights", 130, 130, 130, Finding::slow_night, 4},
      {"a broken old commit excuses nothing", 110, 200, 110, Finding::confirmed, 1},
      {"no old code", 110, std::nullopt, 110, Finding::confirmed, 1},
      {"a fluke with no old code", 110, std::nullopt, 100, Finding::fluke, 0},
  };
  for (const Row& row : rows) {
    Comparison comparison = compared_with_100({row.first, 100});
    EXPECT_TRUE(confirm(comparison, {row.old_reruns.has_value(), row.environment_changed},
                        reruns_taking(row.old_reruns, row.new_reruns, 4)))
        << row.why;
    EXPECT_EQ(comparison.cases[0].metrics["time"].finding, row.finding) << row.why;
    EXPECT_EQ(exit_code_of(comparison), row.code) << row.why;
    EXPECT_EQ(comparison.cases[1].metrics["time"].reruns, 0) << row.why;
  }
}

TEST(Confirmations, WithAHistoryOnlyTheThirdSlowNightFails) {
  for (const int earlier : {0, 1, 2}) {
    Comparison comparison = compared_with_100({130});
    comparison.history_entries = 3;
    comparison.cases[0].metrics["time"].verdict = Verdict::unsure;
    comparison.cases[0].metrics["time"].since = Onset{.slow_nights = earlier};
    confirm(comparison, {.has_old_code = true}, reruns_taking(130, 130));
    EXPECT_EQ(exit_code_of(comparison), earlier == 2 ? 1 : 0) << earlier;
  }
}

TEST(Confirmations, ALuckyFirstNightDoesNotMakeTheLaterOnesSlow) {
  for (const double time : {104, 115}) {
    Comparison comparison = compared_with_100({time});
    comparison.history_entries = 3;
    MetricChange& change = comparison.cases[0].metrics["time"];
    change.verdict = Verdict::unsure;
    change.noise = 0.015;
    change.since = Onset{.slow_nights = 2};
    confirm(comparison, {.has_old_code = true}, reruns_taking(time, time));
    EXPECT_EQ(exit_code_of(comparison), time == 104 ? 0 : 1) << time;
  }
}

TEST(Confirmations, UnfinishedRerunsLeaveTheVerdict) {
  Comparison comparison = compared_with_100({110, 115});
  EXPECT_FALSE(confirm(comparison, {.has_old_code = true}, reruns_taking(100, 100, 3)));
  EXPECT_EQ(comparison.cases[0].verdict, Verdict::worse);
  EXPECT_EQ(comparison.cases[1].verdict, Verdict::same) << "the larger change comes first";
}

TEST(Confirmations, AClearedRegressionUncoversTheGapBehindIt) {
  Comparison comparison = compared_with_100({110});
  comparison.cases[0].unless_worse = Verdict::unchecked;
  confirm(comparison, {.has_old_code = true}, reruns_taking(100, 100));
  EXPECT_EQ(exit_code_of(comparison), 3);
}

TEST(Confirmations, AnExactGateHasNoSuspects) {
  EXPECT_TRUE(find_suspects(compared_with_100({110}, {0}, {.margin = 0})).empty());
}

TEST(Confirmations, AFewCasesStandForAShift) {
  for (const double rerun : {100, 110}) {
    Comparison comparison = compared_with_100(std::vector(30, 110.0));
    EXPECT_EQ(find_suspects(comparison).size(), 4);
    confirm(comparison, {.has_old_code = true}, reruns_taking(100, rerun, 4));
    for (const CaseComparison& judged : comparison.cases)
      EXPECT_EQ(judged.verdict, rerun == 100 ? Verdict::same : Verdict::worse);
  }
}

TEST(Confirmations, TwoCasesStandForASmallSuiteThatMovedAlike) {
  struct Row {
    const char* why;
    std::vector<double> times;
    double old_reruns;
    double new_reruns;
    Finding of_third_case;
    int code;
  };
  const std::vector<Row> rows{
      {"a slow night", {111, 111, 110, 110}, 111, 111, Finding::slow_night, 0},
      {"a fluke", {111, 111, 110, 110}, 100, 100, Finding::fluke, 0},
      {"the code", {111, 111, 110, 110}, 100, 111, Finding::confirmed, 1},
      {"one case did not move", {111, 111, 110, 100}, 100, 100, Finding::suspect, 1},
      {"the others moved differently", {130, 130, 110, 110}, 100, 100, Finding::suspect, 1},
  };
  for (const Row& row : rows) {
    Comparison comparison = compared_with_100(row.times);
    RerunCallback rerun = reruns_taking(row.old_reruns, row.new_reruns);
    confirm(comparison, {.has_old_code = true}, [&](const Suspect& suspect) {
      return suspect.id < "2" ? rerun(suspect) : std::nullopt;
    });
    EXPECT_EQ(comparison.cases[2].metrics["time"].finding, row.of_third_case) << row.why;
    EXPECT_EQ(exit_code_of(comparison), row.code) << row.why;
  }
}

TEST(Shifts, RepeatsCannotTellASmallShiftFromDrift) {
  struct Row {
    const char* why;
    double suite;
    double first_case;
    Verdict of_suite;
    Verdict of_first_case;
  };
  const std::vector<Row> rows{
      {"drift", 103, 103, Verdict::unsure, Verdict::unsure},
      {"more than drift", 105, 105, Verdict::worse, Verdict::worse},
      {"one case beside drift", 103, 108, Verdict::unsure, Verdict::worse},
      {"a shift within the margin excuses nothing", 101.5, 103, Verdict::same, Verdict::worse},
      {"the other cases got faster", 90, 100, Verdict::better, Verdict::same},
  };
  for (const Row& row : rows) {
    std::vector times(12, row.suite);
    times.front() = row.first_case;
    const Comparison comparison = compared_with_100(times, {-0.2, 0, 0.2});
    EXPECT_EQ(comparison.cases.back().verdict, row.of_suite) << row.why;
    EXPECT_EQ(comparison.cases.front().verdict, row.of_first_case) << row.why;
  }
}

}  // namespace
}  // namespace runbench::comparison
