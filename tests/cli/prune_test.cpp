#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

class Prune : public ShellJobs {
 protected:
  /// Runs out of memory once batch times width passes `.limit`, which is the free memory.
  Words sweep(const Words& flags = {}) const {
    return job(
        "echo $1x$2 >> ran; [ $(($1 * $2)) -le $(cat .lim*) ] && exec echo tps: 5\n"
        "echo CUDA out of memory; exit 1",
        Words{"--matrix", "batch=8,2,4,16", "--matrix", "width=1,4", "--prune", "batch"} + flags,
        {"{batch}", "{width}"});
  }
};

TEST_F(Prune, SkipsOnlyTheLargerValuesOfACaseThatRanOutOfMemory) {
  write(".limit", "8");
  const Value results = json_of(sweep(), 3);
  EXPECT_THAT(lines("ran"),
              ::testing::UnorderedElementsAre("2x1", "4x1", "8x1", "16x1", "2x4", "4x4"));
  EXPECT_THAT(column(results["cases"], "status"),
              ElementsAre("ok", "skipped", "ok", "ok", "ok", "failed", "failed", "skipped"));
  EXPECT_EQ(run_of(results, 7)["reason"], "pruned, since batch=4,width=4 ran out of memory");
  EXPECT_EQ(run_of(json_of({"parse", "out"}, 3), 7)["status"], "skipped");

  json_of({"resume", "out"}, 3);
  EXPECT_EQ(lines("ran").size(), 6);
  write(".limit", "64");
  json_of({"resume", "out", "--retry-failed"});
}

TEST_F(Prune, ACasePrunedOnBothSidesIsAKnownFailure) {
  write(".limit", "8");
  json_of(sweep(), 3);
  fs::rename(path("out"), path("base"));
  runbench({"baseline", "base", "-o", "base.json"});
  json_of(sweep(), 3);
  EXPECT_EQ(json_of({"compare", "base", "out"})["cases"].list()[1]["verdict"], "known_failure");
  json_of({"compare", "base.json", "out"});

  write(".limit", "2");
  json_of(sweep(), 3);
  EXPECT_EQ(json_of({"compare", "base", "out"}, 3)["cases"].list()[0]["verdict"], "newly_failed");
}

TEST_F(Prune, IsNotAFlagOfTune) {
  EXPECT_THAT(runbench({"run", "--help"}).out, HasSubstr("--prune"));
  EXPECT_THAT(runbench({"tune", "--help"}).out, Not(HasSubstr("--prune")));
  EXPECT_THAT(refusal({"tune", "--plugin", "command", "--max", "n=1..4", "--prune", "n"}),
              HasSubstr("--prune"));
}

TEST_F(Prune, NeedsAParameterThatIsANumber) {
  EXPECT_THAT(refusal(sweep({"--prune", "bacth"})), HasSubstr("did you mean 'batch'?"));
  EXPECT_THAT(refusal(sweep({"--matrix", "batch=big"})), HasSubstr("'big' is not a number"));
}

}  // namespace
}  // namespace runbench::test
