#include "cluster/slurm_cluster.hpp"

namespace runbench::test {
namespace {

TEST_F(Slurm, ADetachedNightIsConfirmedByJobsAndRecordedWhenItIsCollected) {
  const auto commit = [&] {
    const Finished finished =
        execute({"sh", "-c",
                 "git init -q && git add job.sh && "
                 "git -c user.name=test -c user.email=test@example.invalid commit -qm Change"});
    ASSERT_EQ(finished.code, 0) << finished.err;
  };
  const auto night_at = [&](const std::string& speed, const Words& flags) {
    return job("echo " + speed + " ${SLURM_JOB_ID:+job} >>$NOTES; echo tps: " + speed,
               Words{"--executor", "slurm", "--history", "nightly.db"} + flags);
  };
  env["NOTES"] = path("ran");
  const Words good = night_at("100", {});
  commit();
  results_of(good);

  const Words bad = night_at("50", {"--detach"});
  commit();
  results_of(bad, 3);
  const Value red = results_of({"resume", "out"}, 1)["comparison"];
  EXPECT_EQ(red["confirmation"]["method"], "pairs") << red["confirmation"]["reason"].text();
  Words runs = lines("ran");
  runs.resize(4);
  EXPECT_THAT(runs, ElementsAre("100 job", "50 job", "100 job", "50 job"));
  const Finished history = runbench({"history", "show", "--db", "nightly.db", "--format=json"});
  EXPECT_EQ(history.json()["entries"].list().size(), 2);
}

}  // namespace
}  // namespace runbench::test
