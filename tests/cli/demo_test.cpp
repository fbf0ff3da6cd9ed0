#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

class Demo : public ShellJobs {
 protected:
  std::vector<double> losses(const Words& flags) {
    std::vector<double> found;
    for (const std::string& line : formats::split_list(execute(Words{trainer} + flags).out, "\n")) {
      if (line.starts_with("step")) found.push_back(std::stod(line.substr(line.find("loss") + 4)));
    }
    return found;
  }

  const std::string trainer = build_path("bin/runbench-demo-trainer");
};

TEST_F(Demo, TheTrainerLearns) {
  const std::vector<double> curve = losses({"--steps=300", "--width=32", "--lr=0.2"});
  ASSERT_EQ(curve.size(), 300);
  EXPECT_GT(curve.front(), 2);
  EXPECT_LT(curve.back(), 0.8);
}

TEST_F(Demo, ItsLossesDependOnTheSeedAndNotOnThreads) {
  const std::vector<double> curve = losses({"--steps=10"});
  EXPECT_EQ(losses({"--steps=10", "--threads=3"}), curve);
  EXPECT_NE(losses({"--steps=10", "--seed=2"}), curve);
}

TEST_F(Demo, ItRunsOutOfMemoryPastItsBudget) {
  const Value results = json_of({"run", "--plugin", "command", "--matrix", "batch=64,65536", "--",
                                 trainer, "--steps=1", "--memory-budget=16", "--batch={batch}"},
                                3);
  EXPECT_EQ(run_of(results, 0)["status"], "ok");
  EXPECT_EQ(run_of(results, 1)["failure"]["kind"], "oom");
}

TEST_F(Demo, ItsSuiteRunsAndIsRanked) {
  const Finished demo = runbench({source_path("docs/examples/demo.yaml"), "--cwd",
                                  build_path("bin"), "--only", "batch=16", "--repeat", "1"});
  EXPECT_EQ(demo.code, 0) << demo.err;
  EXPECT_THAT(demo.out, AllOf(HasSubstr("4 cases; 4 ok"), HasSubstr("ranked by throughput")));
}

TEST_F(Demo, ItsAbFindsTheSlowLoader) {
  const Finished demo = runbench({"ab", source_path("docs/examples/demo-ab.yaml"), "--cwd",
                                  build_path("bin"), "--a", "load=1", "--b", "load=60"});
  EXPECT_EQ(demo.code, 1) << demo.err;
  EXPECT_THAT(formats::lower_case(demo.out), AllOf(HasSubstr("why: "), HasSubstr("data wait")));
}

TEST_F(Demo, EveryExampleSuiteFitsTheSchemaAndPlans) {
  for (const fs::directory_entry& example : fs::directory_iterator(source_path("docs/examples"))) {
    if (example.path().extension() != ".yaml") continue;
    EXPECT_TRUE(fits_schema("suite", read(example.path()))) << example.path();
    EXPECT_TRUE(fits_schema("plan", runbench({"plan", example.path(), "--format", "json"}).out))
        << example.path();
  }
}

}  // namespace
}  // namespace runbench::test
