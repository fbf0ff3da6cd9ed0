// A real transformers Trainer with its default logging, read by the fms plugin's parser.
#include "plugins/log_figures.hpp"
#include "stacks/stack.hpp"

namespace runbench::test {
namespace {

class StockTrainer : public Workspace {
 protected:
  StockTrainer() {
    env["HF_HUB_OFFLINE"] = "1";
    env["OMP_NUM_THREADS"] = "1";
  }

  /// `variables` go to the trainer, and may hold placeholders.
  Value run(const Words& flags, const Words& variables, int code) {
    const Words trainer{stack_python("torch"), source_path("tests/stacks/stock_trainer.py")};
    return json_of(Words{"run", "--plugin", "command", "--parser", "fms"} + flags +
                       Words{"--", "env"} + variables + trainer,
                   code);
  }

  static Value verdict_on(const Value& results, const std::string& metric) {
    return results["comparison"]["cases"].list().at(0)["metrics"][metric]["verdict"];
  }
};

TEST_F(StockTrainer, IsRankedBySpeedInASweep) {
  const Value results =
      run({"--out", "sweep", "--matrix", "wait=0.6,0.1"}, {"STEP_SECONDS={wait}"}, 0);
  const Value::List& cases = results["cases"].list();
  ASSERT_EQ(cases.size(), 2U);
  EXPECT_EQ(cases[0]["metrics"]["throughput"]["unit"], "samples/s");
  EXPECT_GT(figure(cases[1], "throughput").number(), figure(cases[0], "throughput").number());
  EXPECT_THAT(runbench({"report", "sweep"}).out, ::testing::ContainsRegex("[Bb]est.*wait=0.1"));
}

TEST_F(StockTrainer, FailsItsBaselineWhenSlowerOrNan) {
  run({"--out", "base"}, {"STEP_SECONDS=0.4"}, 0);
  const Words judged{"--out", "new", "--baseline", "base"};

  // A loaded machine can slow any run by more than the margin, so the healthy run waits less.
  const Value healthy = run(judged, {"STEP_SECONDS=0.1"}, 0);
  EXPECT_EQ(verdict_on(healthy, "throughput"), "better");
  EXPECT_EQ(verdict_on(healthy, "loss"), "same");

  EXPECT_EQ(verdict_on(run(judged, {"STEP_SECONDS=1.2"}, 1), "throughput"), "worse");

  // The Trainer hides a NaN loss: from the first step on, it reports a loss of 0.
  const Value nan = run(judged, {"STEP_SECONDS=0.1", "NAN_FROM=1"}, 3);
  EXPECT_EQ(ending(nan["cases"].list().at(0)["runs"].list().at(0)), "diverged");

  // From a later step on, its log shows nothing, and only the probe's check finds the NaN.
  const Value late = run({}, {"STEP_SECONDS=0", "NAN_FROM=4"}, 3);
  EXPECT_EQ(ending(late["cases"].list().at(0)["runs"].list().at(0)), "diverged");
}

}  // namespace
}  // namespace runbench::test
