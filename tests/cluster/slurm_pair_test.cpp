// Two real clusters, "near" and "far". The login machine belongs to near, whose only node is
// drained, so each job that may go to either runs on far.
#include "cluster/slurm_cluster.hpp"
#include "formats/json.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::test {
namespace {

class SlurmPair : public Slurm {
 protected:
  void SetUp() override {
    start_cluster("slurm_pair");
    if (!IsSkipped() && !HasFailure()) drain("node1");
  }

  Words jobs_on(const std::string& cluster, const std::string& states) {
    return queue({"--all", "--clusters=" + cluster, "--states=" + states});
  }

  void rewrite_ticket_as_in_release_0_1(const fs::path& file) const {
    Value::Map ticket = read_json(file).map();
    ASSERT_EQ(std::erase_if(ticket, [](const auto& key) { return key.first == "clusters"; }), 1);
    write(file, formats::to_json(ticket));
  }
};

TEST_F(SlurmPair, AJobIsFoundAndCancelledOnItsOwnClusterAlone) {
  // Each test uses up an id, so near has not yet reached the one that runbench's job gets on far.
  for (int i = 0; i < 3; ++i) on_login({"sbatch", "--clusters=far", "--test-only", "--wrap=true"});
  env["SLURM_CLUSTERS"] = "near,far";
  results_of(gated("1", {"--detach"}), 3);
  ASSERT_TRUE(have_started(1));
  env.erase("SLURM_CLUSTERS");
  EXPECT_THAT(launch(gated("1")).wait().err, HasSubstr("scancel --clusters=far " + job_of("1")));

  // The user's other job has the same id on the other cluster.
  for (int id = 0; id < std::stoi(job_of("1"));)
    id = std::stoi(on_login({"sbatch", "--parsable", "--wrap=true"}).out);
  const Words others = jobs_on("near", "pending");
  ASSERT_THAT(others, Contains(job_of("1")));

  const std::string ticket = "out/runs/n=1/1/job.json";
  rewrite_ticket_as_in_release_0_1(ticket);
  env["SLURM_CLUSTERS"] = "near,far";
  Running resumed = launch({"resume", "out"});
  ASSERT_TRUE(eventually([&] { return read_json(ticket)["clusters"] == "far"; }));
  resumed.signal(SIGINT);
  EXPECT_EQ(resumed.wait().code, 130);
  EXPECT_THAT(jobs_on("far", "all"), ElementsAre(job_of("1")));
  EXPECT_THAT(jobs_on("far", "cancelled"), ElementsAre(job_of("1")));
  EXPECT_EQ(jobs_on("near", "pending"), others);

  // A step of an allocation belongs to that allocation's cluster too.
  write("go", "");
  const Finished steps = on_login(Words{"salloc", "--gpus=2", build_path("bin/runbench")} +
                                  gated("2", {"--out", "steps", "--no-telemetry"}));
  EXPECT_EQ(steps.code, 0) << steps.err << steps.out;
}

TEST_F(SlurmPair, AFederatedJobIsFollowedToItsEndOnASibling) {
  ASSERT_EQ(on_login({"sacctmgr", "-i", "add", "federation", "both", "clusters=near,far"}).code, 0);
  ASSERT_TRUE(eventually([&] {
    return scan::contains(on_login({"scontrol", "show", "federation"}).out, "Recv:Yes/Yes");
  }));
  Running sweep = launch(gated("1,2"));
  ASSERT_TRUE(have_started(2));
  ASSERT_TRUE(eventually([&] { return jobs_on("near", "revoked").size() == 2; }));

  // REVOKED must not count as ended while the jobs run, even if the sibling cannot be seen.
  write("bin/squeue", R"sh(#!/bin/sh
    case $* in *--sibling*) echo asked >> hidden; exit 0;; esac; exec /usr/bin/squeue "$@")sh");
  ASSERT_TRUE(eventually([&] { return lines("hidden").size() >= 2; }));
  on_login({"scancel", job_of("2")});
  ASSERT_TRUE(eventually([&] { return has("out/runs/n=2/1/result.json"); }));
  EXPECT_FALSE(has("out/runs/n=1/1/result.json"));

  fs::remove(path("bin/squeue"));
  write("go", "");
  const Value results = sweep.wait().json();
  EXPECT_EQ(run_of(results, 0)["status"], "ok");
  EXPECT_THAT(run_of(results, 1)["failure"]["message"].text(), HasSubstr("was cancelled"));
}

}  // namespace
}  // namespace runbench::test
