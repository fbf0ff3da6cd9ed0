// What a regression report says about the cause, from the measured runs and from profiled ones.
#include "compare/slowdown.hpp"
#include "why/why_fixture.hpp"

namespace runbench::test {
namespace {

using Recorded = std::map<std::string, double>;

/// The three runs of a side differ by `noise` of each figure.
CaseResult side_with(Recorded figures, double noise = 0.01) {
  figures.insert({{"step_time", 100}, {"data_wait", 2}, {"pause_time", 0}, {"clock", 1900}});
  figures.emplace("sustained_step_time", figures["step_time"]);
  CaseResult result{.id = "case", .runs = {3, {.status = Status::ok}}};
  for (const auto& [name, value] : figures) {
    result.metrics[name] = {value, "ms"};
    for (int i = 0; i < 3; ++i)
      result.runs[i].metrics[name] = {value * (1 + noise * (i - 1)), "ms"};
  }
  return result;
}

std::string why_text(const CaseResult& base, const CaseResult& candidate, const Curve& series = {},
                     Verdict verdict = Verdict::worse) {
  Comparison compared{.cases = {{.id = "case", .base_id = "case"}},
                      .base = std::make_shared<Results>(Results{.cases = {base}}),
                      .candidate = std::make_shared<Results>(Results{.cases = {candidate}})};
  compared.cases[0].metrics["step_time"] = {.change = 0.2, .verdict = verdict, .unit = "ms"};
  comparison::explain_slowdowns(compared, [&](const auto&, const auto&) { return series; });
  return formats::join(compared.cases[0].why, " ");
}

TEST(FirstAnswer, ItSaysWhatTheRunsRecorded) {
  const Recorded ranks{{"data_wait_rank_0", 2}, {"data_wait_rank_1", 2}};
  const std::vector<std::pair<Recorded, std::string>> rows{
      {{{"step_time", 120}, {"data_wait", 22}},
       "The added time is data wait, which grew from 2.0 to 22.0 ms a step; every step is slower."},
      {{{"step_time", 120}},
       "The added time is not data wait but the rest of the step, which grew from 98.0 to 118.0 ms "
       "a step; every step is slower."},
      {{{"step_time", 120}, {"data_wait", 12}}, "which is 50% of the added time"},
      {{{"sustained_step_time", 120}}, "training stalls now and then."},
      {{{"sustained_step_time", 120}, {"pause_time", 20}},
       "The added time is in pauses for evaluation or checkpoints, which grew from 0.00 to 20.0 ms "
       "a step."},
      {{{"step_time", 110}, {"sustained_step_time", 120}, {"pause_time", 10}},
       "checkpoints grew from 0.00 to 10.0 ms a step, which is 50% of the added time."},
      {{{"step_time", 120}, {"clock", 1500}}, "The device's clock fell from 1900 to 1500 MHz."},
      {{{"step_time", 120}, {"data_wait", 22}, {"data_wait_rank_0", 2}, {"data_wait_rank_1", 22}},
       "Rank 1 is behind the others, and its data wait grew from 2.0 to 22.0 ms a step."}};
  for (const auto& [figures, text] : rows)
    EXPECT_THAT(why_text(side_with(ranks), side_with(figures)), HasSubstr(text));
  const Recorded both{{"step_time", 120}, {"data_wait_rank_0", 21}, {"data_wait_rank_1", 22}};
  EXPECT_THAT(why_text(side_with(ranks), side_with(both)), Not(HasSubstr("Rank")));
}

TEST(FirstAnswer, ItSaysNothingWithinNoiseOrWithoutARegression) {
  const Recorded slower{{"step_time", 120}, {"data_wait", 22}, {"clock", 1700}};
  const Recorded usual{{"data_wait", 12}};
  EXPECT_EQ(why_text(side_with(usual, 0.9), side_with(slower, 0.9)), "");
  EXPECT_EQ(why_text(side_with({}), side_with(slower), {}, Verdict::same), "");
}

TEST(FirstAnswer, ItGivesThePeriodOfStalls) {
  Curve series;
  for (int step = 1; step <= 50; ++step) series.values.push_back(step % 10 == 0 ? 300 : 100);
  EXPECT_THAT(why_text(side_with({}), side_with({{"sustained_step_time", 120}}), series),
              HasSubstr("stalls every 10 steps"));
}

TEST(FirstAnswer, ItNamesOnlyThrottlingThatIsNew) {
  CaseResult base = side_with({});
  CaseResult candidate = side_with({{"step_time", 120}});
  for (RunResult& run : candidate.runs) run.warnings = {"device 0 was throttled by temperature"};
  EXPECT_THAT(why_text(base, candidate), HasSubstr("new runs were throttled by temperature"));
  base.runs[0].warnings = candidate.runs[0].warnings;
  EXPECT_THAT(why_text(base, candidate), Not(HasSubstr("throttled")));
}

/// Its trainer prints its figures, and writes a trace of its own. A profiled run is far slower.
class ProfiledTrainer : public Why {
 protected:
  ProfiledTrainer() {
    write("trace-2.json", gpu_trace().json());
    write("trace-32.json", gpu_trace({.fetch = 32}).json());
    write("train", R"(#!/bin/sh
      [ -z "$NO_TRACE" ] && cp "trace-$1.json" "$2/rank0_trace.json"
      [ -n "$RUNBENCH_PROBE_PROFILE" ] && time=999 || time=$((86 + $1))
      for step in 1 2 3 4 5 6; do echo "step $step time $time wait $1"; done)");
    write("suite.yaml", R"(
      plugin: command
      options:
        command: [./train, "{wait}", "{run_dir}"]
        metrics:
          step_time: {pattern: 'time (\S+)', unit: ms}
          data_wait: {pattern: 'wait (\S+)', unit: ms}
      matrix: {wait: [2]})");
  }

  Finished ab(const std::string& wait, const Words& flags) {
    return runbench(
        Words{"ab", "suite.yaml", "--a", "wait=2", "--b", "wait=" + wait, "--out", "ab"} + flags);
  }
};

TEST_F(ProfiledTrainer, AbProfilesARegressionAndKeepsThoseRunsOutOfItsFigures) {
  const Finished trial = ab("32", {"--profile", "--report", "json=ab.json"});
  EXPECT_EQ(trial.code, 1) << trial.err;
  EXPECT_THAT(trial.out,
              AllOf(HasSubstr("\nWhy: The added time is data wait"), HasSubstr("runbench why ab")));
  const Value judged = read_json("ab.json")["cases"].list().at(0);
  EXPECT_EQ(judged["metrics"]["step_time"]["new"], 118);
  EXPECT_THAT(texts(judged["why"]).back(), HasSubstr("In the profiled runs, data wait grew"));
  EXPECT_THAT(read("ab/b/report.html"), HasSubstr("In the profiled runs"));
  EXPECT_EQ(json_of({"why", "ab"})["new"]["steps"], 6);
}

TEST_F(ProfiledTrainer, TracesNeverContradictTheMeasuredRuns) {
  write("trace-32.json", gpu_trace({.all_reduce = 1}).json());
  ab("32", {"--profile", "--report", "json=ab.json"});
  EXPECT_THAT(texts(read_json("ab.json")["cases"].list().at(0)["why"]).back(),
              AllOf(HasSubstr("do not explain the measured change"), Not(HasSubstr("fell"))));
  EXPECT_THAT(runbench({"why", "ab"}).out,
              ::testing::StartsWith("SLOWER: a step went from 88.0 to 118.0 ms (+34.1%) in the "
                                    "measured runs"));
  const Finished json = runbench({"why", "ab", "--format", "json"});
  EXPECT_TRUE(fits_schema("why", json.out));
  EXPECT_EQ(json.json()["verdict"], "slower");
  EXPECT_EQ(json.json()["verdict_from"], "runs");
  EXPECT_EQ(json.json()["step_time"]["new"], 118);
  EXPECT_EQ(json.json()["causes"].list().at(0)["category"], "data");
}

TEST_F(ProfiledTrainer, AbProfilesNothingWithoutARegression) {
  EXPECT_EQ(ab("2", {"--profile"}).code, 0);
  EXPECT_FALSE(fs::exists(path("ab/b/runs/wait=2/profile")));
  const Value found = json_of({"why", "ab"});
  EXPECT_EQ(found["verdict"], "same");
  EXPECT_THAT(found["causes"].list(), IsEmpty());
}

TEST_F(ProfiledTrainer, TracesCanBeAddedLater) {
  ab("32", {});
  const Finished without = runbench({"why", "ab", "--format", "json"});
  EXPECT_TRUE(fits_schema("why", without.out));
  EXPECT_THAT(column(without.json()["causes"], "category"), ElementsAre("data"));
  EXPECT_EQ(without.json()["next"]["command"], "runbench resume ab --profile");
  EXPECT_EQ(runbench({"resume", "ab", "--profile"}).code, 1);
  EXPECT_EQ(json_of({"why", "ab"})["base"]["steps"], 6);
}

TEST_F(ProfiledTrainer, EditedCodeIsNamedAndNotProfiled) {
  ab("32", {});
  write("train", read("train") + "\n# edited");
  EXPECT_THAT(runbench({"resume", "ab", "--profile"}).err,
              HasSubstr("no run is profiled, because the code has changed: train"));
  EXPECT_FALSE(fs::exists(path("ab/a/runs/wait=2/profile")));
}

TEST_F(ProfiledTrainer, AHistoryGivesTheFirstAnswerToo) {
  write("night.yaml", formats::replaced(read("suite.yaml"), "matrix: {wait: [2]}", "") +
                          "gates: {data_wait: off}");
  write("night.yaml", formats::replaced(read("night.yaml"), "{wait}", "2"));
  const Words night{"run", "night.yaml", "--history", "nights.db", "--no-confirm", "--out", "out"};
  for (int i = 0; i < 3; ++i) EXPECT_EQ(runbench(night).code, 0);
  write("night.yaml", formats::replaced(read("night.yaml"), "\"2\"", "\"32\""));
  for (int i = 0; i < 2; ++i) runbench(night);
  EXPECT_THAT(runbench(night).out, HasSubstr("Why: The added time is data wait"));
}

TEST_F(ProfiledTrainer, AMissingTraceChangesNoVerdict) {
  const Finished trial = ab("32", {"--profile", "--env", "NO_TRACE=1"});
  EXPECT_EQ(trial.code, 1);
  EXPECT_THAT(trial.err, HasSubstr("left no trace"));
}

TEST_F(ProfiledTrainer, RunProfilesEachCaseForLaterComparisons) {
  const Value results = json_of({"run", "suite.yaml", "--profile", "--out", "old"});
  EXPECT_EQ(results["cases"].list().at(0)["runs"].list().size(), 1);
  EXPECT_EQ(json_of({"why", "old"})["case"], "wait=2");
  runbench({"run", "suite.yaml", "--matrix", "wait=32", "--out", "new"});
  EXPECT_THAT(refusal({"why", "new"}), HasSubstr("runbench resume new --profile"));
  runbench({"resume", "new", "--profile"});
  EXPECT_THAT(column(json_of({"why", "old", "new"})["causes"], "category"), ElementsAre("data"));
  EXPECT_THAT(runbench({"compare", "old", "new"}).out, HasSubstr("Why: The added time is data"));
}

}  // namespace
}  // namespace runbench::test
