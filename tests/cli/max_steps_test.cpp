// --max-steps, where the log has to show the steps.
#include "cli/python_environments.hpp"

namespace runbench::test {
namespace {

class MaxSteps : public PythonEnvironments {
 protected:
  /// `steps FIRST LAST [STRIDE]` logs steps, and `forever` waits until the job is ended.
  Words capped(const std::string& script, const Words& flags = {}) const {
    return job(
        R"sh(steps() { for i in $(seq $1 ${3:-1} $2); do echo "step $i tps: 100 loss: $((9000 - i))"; done;
  }
  forever() { sleep 600 & wait; }
)sh" + script,
        Words{"--max-steps", "5", "--metric", "loss=loss: (\\S+)", "--step-pattern",
              "step (\\d+)"} +
            flags);
  }
};

struct CapRow {
  const char* name;
  const char* script;
  int steps;
  double loss;
};

class CompleteAtTheCap : public MaxSteps, public ::testing::WithParamInterface<CapRow> {};

TEST_P(CompleteAtTheCap, AndTheSameWhenParsedAgain) {
  for (const Value& results : {json_of(capped(GetParam().script, {"--done-pattern", "done"})),
                               json_of({"parse", "out"})}) {
    const Value run = run_of(results);
    EXPECT_EQ(run["status"], "ok");
    EXPECT_EQ(run["steps"], GetParam().steps);
    EXPECT_EQ(run["metrics"]["loss"]["value"].number(), GetParam().loss);
    EXPECT_EQ(run["facts"]["max_steps"], "5");
    EXPECT_THAT(texts(run["warnings"]), Not(Contains(HasSubstr("error"))));
  }
}

INSTANTIATE_TEST_SUITE_P(
    MaxSteps, CompleteAtTheCap,
    ::testing::Values(
        CapRow{"AJobThatWouldNeverEnd", "steps 1 9; forever", 5, 8995},
        CapRow{"AJobThatPrintsNoLaterStep", "steps 1 5; forever", 5, 8995},
        CapRow{"AJobThatEndsBeforeItIsSeen", "steps 1 50", 5, 8995},
        CapRow{"AJobThatLogsEveryOtherStep", "steps 2 20 2; forever", 2, 8996},
        CapRow{"AResumedJob", "steps 1001 1020; forever", 5, 7995},
        CapRow{"ACrashAfterTheCap", "steps 1 6; echo 'CUDA out of memory'; exit 1", 5, 8995},
        CapRow{"ANanAfterTheCap", "steps 1 5; echo 'step 6 tps: 100 loss: nan'; forever", 5, 8995},
        CapRow{"ANoisyShutdown",
               "trap 'echo Traceback \\(most recent call last\\):; echo RuntimeError: ended; "
               "exit 1' TERM; steps 1 6; forever",
               5, 8995}),
    kRowName);

TEST_F(MaxSteps, AFaultBeforeTheCapStillFails) {
  for (const auto& [script, kind] :
       {std::pair("steps 1 3; echo 'CUDA out of memory'; exit 1", "oom"),
        std::pair("steps 1 4; echo 'step 5 tps: 100 loss: nan'; steps 6 9; forever", "diverged"),
        std::pair("steps 1 3; echo 'CUDA out of memory'; steps 1 9; forever", "oom")}) {
    EXPECT_EQ(run_of(json_of(capped(script), 3))["failure"]["kind"], kind) << script;
  }
}

TEST_F(MaxSteps, ARunThatHasLoggedNoLossYetPasses) {
  const Value run = run_of(
      json_of(capped("for i in $(seq 9); do echo step $i tps: 100; done; steps 10 10; forever")));
  EXPECT_TRUE(run["metrics"]["loss"]["value"].is_null());
  EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("after 5 steps")));
}

TEST_F(MaxSteps, ALossDoesNotExcuseAMissingSpeed) {
  const Value run =
      run_of(json_of(capped("for i in $(seq 9); do echo step $i loss: 3; done; forever"), 3));
  EXPECT_EQ(run["failure"]["kind"], "no_metrics");
  EXPECT_THAT(run["failure"]["message"].text(), HasSubstr("throughput"));
}

TEST_F(MaxSteps, AJobThatEndsSoonerIsNotCapped) {
  const Value run = run_of(json_of(capped("steps 1 3")));
  EXPECT_EQ(run["steps"], 3);
  EXPECT_TRUE(run["facts"]["max_steps"].is_null());
}

TEST_F(MaxSteps, StepsInALogFileCountToo) {
  write("job.sh", R"(for i in $(seq 9); do echo "tps: ${i}00"; done >"$1/log"; sleep 600)");
  const Value run =
      run_of(json_of({"run", "--max-steps=5", "--metric=throughput=tps: (\\S+)", "--log-files=log",
                      "--metric=throughput.summary=max", "--", "sh", "job.sh", "{run_dir}"}));
  EXPECT_EQ(run["metrics"]["throughput"]["value"].number(), 500);
  EXPECT_TRUE(run["metrics"]["wall_time"]["value"].is_null());  // A file may be written late.
}

TEST_F(MaxSteps, ATrainersBarCountsTheStepsBetweenItsRecords) {
  write("job.sh", R"(for i in $(seq 0 60); do
  printf '\r %d%%|#  | %d/100 [00:01<00:09, 9.00it/s]' $i $i
  [ $i = 0 -o $((i % 10)) != 0 ] || printf "\n{'loss': $((100 - i)).0, 'epoch': 0.$i}\n"
done; sleep 600)");
  const Value run =
      run_of(json_of({"run", "--max-steps=25", "--parser=fms", "--", "sh", "job.sh"}));
  EXPECT_EQ(run["metrics"]["loss"]["value"].number(), 80);
}

TEST_F(MaxSteps, ABaselineWithAnotherCapDoesNotJudgeTheLoss) {
  json_of(capped("steps 1 99"));
  const Value compared =
      json_of(job(read("job.sh"),
                  {"--max-steps=50", "--metric=loss=loss: (\\S+)", "--out=new", "--baseline=out"}),
              3)["comparison"]["cases"]
          .list()
          .at(0);
  EXPECT_EQ(compared["metrics"]["throughput"]["verdict"], "same");
  EXPECT_THAT(compared["metrics"]["loss"]["note"].text(),
              HasSubstr("--max-steps differ: 5 and 50"));
}

TEST_F(MaxSteps, SaysWhenItSawNoStep) {
  EXPECT_THAT(texts(run_of(json_of({"run", "--max-steps=5", "--", "true"}))["warnings"]),
              Contains(HasSubstr("no step was seen")));
  EXPECT_THAT(refusal({"--max-steps=0", "--", "true"}), HasSubstr("--max-steps"));
}

}  // namespace
}  // namespace runbench::test
