// `--profile` on a PyTorch script that knows nothing of runbench.
#include <fstream>

#include "stacks/stack.hpp"

namespace runbench::test {
namespace {

class ProfiledScript : public Workspace {
 protected:
  ProfiledScript() { env["OMP_NUM_THREADS"] = "1"; }

  static Words script() {
    return {"--", stack_python("torch"), source_path("tests/gpu/slowed.py"), "cpu"};
  }

  /// The wide margin keeps a busy machine from deciding the verdict.
  Finished ab(const std::string& slowed, const std::string& margin = "50%") {
    return runbench(Words{"ab", "--a", "env.SLOWED=nothing", "--b", "env.SLOWED=" + slowed,
                          "--profile", "--max-repeat", "3", "--margin", margin, "--out", "trial"} +
                    script());
  }

  Value first_cause() { return json_of({"why", "trial"})["causes"].list().at(0); }
};

TEST_F(ProfiledScript, ASlowedLoaderIsDataWait) {
  const Finished trial = ab("loader");
  EXPECT_EQ(trial.code, 1) << trial.err;
  EXPECT_THAT(trial.out, HasSubstr("Why: The added time is data wait"));
  EXPECT_EQ(first_cause()["category"], "data");
  // A kernel that keeps no such figures has no file, or writes zeros.
  if (double running = 0; std::ifstream("/proc/self/schedstat") >> running && running > 0) {
    EXPECT_GE(json_of({"why", "trial"})["new"]["cpu_wait"].number(), 0);
  }
}

TEST_F(ProfiledScript, AddedProductsAreComputeWithTheirOperator) {
  const Finished trial = ab("products");
  EXPECT_EQ(trial.code, 1) << trial.err;
  EXPECT_THAT(trial.out, HasSubstr("aten::bmm"));
  const Value cause = first_cause();
  EXPECT_EQ(cause["category"], "compute");
  EXPECT_EQ(cause["items"].list().at(0)["name"], "aten::bmm");
}

TEST_F(ProfiledScript, IdenticalVariantsGetNoCause) {
  EXPECT_THAT(ab("nothing", "90%").out, Not(HasSubstr("Why")));
  EXPECT_THAT(json_of({"why", "trial"})["causes"].list(), IsEmpty());
}

TEST_F(ProfiledScript, TheTraceHoldsWholeStepsOnly) {
  struct Row {
    const char* why;
    Words flags;
    int steps;
  };
  const std::vector<Row> rows{
      {"the probe ends a long job", {"--env=STEPS=30"}, 16},
      {"the script ends while the probe records", {"--env=STEPS=9"}, 5},
      {"the script has a profiler of its own", {"--env=SLOWED=own_profiler"}, 3},
      {"its profiler waits for step 100", {"--env=SLOWED=own_profiler", "--env=WAIT=99"}, 16}};
  for (const Row& row : rows) {
    const Finished run = runbench(Words{"run", "--profile", "--out", "out"} + row.flags + script());
    EXPECT_EQ(run.code, 0) << run.err;
    EXPECT_EQ(json_of({"why", "out"})["steps"], row.steps) << row.why;
  }
  EXPECT_FALSE(fs::is_empty(path("own-traces")));
}

}  // namespace
}  // namespace runbench::test
