// These jobs print no closing line, so only the base shows how many steps they should take.
#include <fmt/format.h>

#include "formats/json.hpp"
#include "formats/text.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

class EarlyEnd : public Workspace {
 protected:
  /// The job logs as many steps as the file `steps` says, and exits with 0.
  Finished train(int steps, const Words& flags, const Words& arguments = {"--batch", "8"}) {
    write("steps", std::to_string(steps));
    return runbench(Words{"run", "--plugin", "command", "--metric", "throughput=tps: (\\S+)"} +
                    flags +
                    Words{"--", "sh", "-c",
                          "for i in $(seq $(cat steps)); do echo tps: ${TPS:-100}; done", "sh"} +
                    arguments);
  }

  void SetUp() override {
    ASSERT_EQ(train(100, {"--out", "base"}).code, 0);
    ASSERT_EQ(runbench({"baseline", "base", "-o", "base.json"}).code, 0);
  }
};

TEST_F(EarlyEnd, FailsTheComparisonUnlessTheSettingsExplainIt) {
  const struct {
    const char* why;
    int steps;
    Words arguments;
    int exit_code;
  } rows[] = {
      {"the same number of steps", 100, {"--batch", "8"}, 0},
      {"a job with a time limit takes a few steps less", 95, {"--batch", "8"}, 0},
      {"more steps", 200, {"--batch", "8"}, 0},
      {"the job stopped early", 20, {"--batch", "8"}, 3},
      {"twice the batch size halves the steps", 50, {"--batch", "16"}, 0},
      {"a slightly larger batch does not explain a fifth of the steps", 20, {"--batch", "9"}, 3},
      {"a smaller batch gives more steps, not fewer", 50, {"--batch", "4"}, 3},
      {"a new switch explains nothing", 20, {"--batch", "8", "--compile"}, 3},
  };
  for (const auto& row : rows) {
    for (const char* base : {"base", "base.json"}) {
      const Finished finished = train(row.steps, {"--baseline", base}, row.arguments);
      EXPECT_EQ(finished.code, row.exit_code) << row.why << '\n' << finished.out << finished.err;
    }
  }
}

TEST_F(EarlyEnd, IsExplainedOnlyByASettingThatDecidesTheNumberOfSteps) {
  ASSERT_EQ(train(100, {"--out", "full"}, {"--epochs=2", "--workers=1"}).code, 0);
  EXPECT_EQ(train(50, {"--baseline", "full"}, {"--epochs=1", "--workers=1"}).code, 0);
  EXPECT_EQ(train(50, {"--baseline", "full"}, {"--epochs=2", "--workers=2"}).code, 3);
}

TEST_F(EarlyEnd, IsSeenFromTheTimeInABaselineWithoutStepCounts) {
  const auto judge = [&](double seconds, double speed) {
    write("old.json", fmt::format(R"({{"format": 1, "kind": "baseline", "plugin": "command",
        "gates": {{"throughput": {{"margin": "2%"}}}},
        "cases": [{{"id": "default", "params": {{}}, "status": "ok", "metrics": {{
          "throughput": {{"value": {}, "unit": "", "better": "higher"}},
          "wall_time": {{"value": {}, "unit": "s", "better": "lower"}}}}}}]}})",
                                  speed, seconds));
    return runbench({"compare", "old.json", "base"});
  };
  const double seconds = read_json("base/results.json")["cases"]
                             .list()
                             .at(0)["metrics"]["wall_time"]["value"]
                             .number();
  EXPECT_EQ(judge(seconds, 100).code, 0);
  EXPECT_EQ(judge(seconds * 1000, 0.1).code, 0) << "the same work, at a higher speed";
  const Finished shorter = judge(seconds * 8 + 2, 100);
  EXPECT_EQ(shorter.code, 3);
  EXPECT_THAT(shorter.out, HasSubstr("of the base's work"));
}

TEST_F(EarlyEnd, IsSeenFromThePrintedTotalInABaselineWithoutStepCounts) {
  const struct {
    const char* why;
    const char* record;
    int steps, exit_code;
    const char* text;
    int seconds = 7;
  } rows[] = {
      {"the counter stops", "step $i/100", 60, 3, "after 60 of 100 steps"},
      {"a bar stops", "50%|##| $i/100 [00:01<00:01, 9.00it/s]", 60, 3, "after 60 of 100 steps"},
      {"the start-up was faster", "step $i/100", 100, 0, "PASS"},
      {"nothing tells a stop from a faster start-up", "step $i", 60, 3, "no step count"},
      {"a rerun takes about as long", "step $i", 100, 0, "PASS", 10},
      {"a loss that moves has the base's median", "step $i loss: $i", 99, 0, "PASS"},
      {"it has another median", "step $i loss: $i", 60, 3, "no step count"},
      {"a constant loss shows nothing", "step $i loss: 50", 60, 3, "no step count"},
  };
  // The run's record is edited to take 7 s, where the base took 10 s.
  write("old.json", R"({"format": 1, "kind": "baseline", "plugin": "command",
      "gates": {"throughput": {"margin": "2%"}},
      "cases": [{"id": "default", "params": {}, "status": "ok", "metrics": {
        "throughput": {"value": 100, "unit": "", "better": "higher"},
        "loss": {"value": 50, "unit": "", "better": "lower"},
        "wall_time": {"value": 10, "unit": "s", "better": "lower"}}}]})");
  for (const auto& row : rows) {
    std::string log;
    for (int step = 1; step <= row.steps; ++step)
      log += formats::replaced(row.record, "$i", std::to_string(step)) + " tps: 100\n";
    write("job.log", log);
    const bool has_loss = log.find("loss") != std::string::npos;
    const Words loss = has_loss ? Words{"--metric", "loss=loss: (\\S+)"} : Words();
    Value results = json_of(Words{"run", "--metric", "throughput=tps: (\\S+)"} + loss +
                            Words{"--", "cat", "job.log"});
    Value::List cases = results["cases"].list();
    Value::List runs = cases.at(0)["runs"].list();
    for (Value* holder : {&cases.at(0), &runs.at(0)})
      holder->edit("metrics").edit("wall_time").set("value", row.seconds);
    cases.at(0).set("runs", runs);
    results.set("cases", cases);
    write("new.json", formats::to_json(results));
    const Finished judged = runbench({"compare", "old.json", "new.json"});
    EXPECT_EQ(judged.code, row.exit_code) << row.why << judged.out << judged.err;
    EXPECT_THAT(judged.out, HasSubstr(row.text)) << row.why;
  }
}

TEST_F(EarlyEnd, IsSeenFromACurveInABaselineWithoutStepCounts) {
  write("old.json", fmt::format(R"({{"format": 1, "kind": "baseline", "plugin": "command",
      "gates": {{"throughput": {{"margin": "2%"}}}},
      "cases": [{{"id": "default", "params": {{}}, "status": "ok",
        "metrics": {{"throughput": {{"value": 100, "unit": "", "better": "higher"}}}},
        "curves": {{"throughput": {{"values": [{}]}}}}}}]}})",
                                formats::join(Words(100, "100"), ", ")));
  EXPECT_EQ(train(100, {"--baseline", "old.json"}).code, 0);
  EXPECT_EQ(train(70, {"--baseline", "old.json"}).code, 3);
}

TEST_F(EarlyEnd, IsExplainedInTheReport) {
  for (const char* format : {"terminal", "markdown", "junit", "html"}) {
    EXPECT_THAT(train(20, {"--baseline", "base.json", "--format", format}).out,
                HasSubstr("the job exited with 0 after 20 steps, but the base took 100"))
        << format;
  }
}

TEST_F(EarlyEnd, DoesNotHideThatAJobWithATimeLimitGotSlower) {
  EXPECT_EQ(train(50, {"--baseline", "base.json", "--env", "TPS=50"}).code, 1);
}

TEST_F(EarlyEnd, IsIntendedWhenTheClosingLineIsThere) {
  EXPECT_EQ(train(20, {"--baseline", "base.json", "--done-pattern", "tps"}).code, 0);
}

}  // namespace
}  // namespace runbench::test
