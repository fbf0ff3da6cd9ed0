// The in-job probe on other hosts, with real PyTorch.
#include "cluster/slurm_cluster.hpp"
#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

Words probed_loop() { return {source_path("tests/stacks/probe/train.py")}; }

class ProbeOverSsh : public Cluster {
 protected:
  void SetUp() override { start_cluster("ssh"); }
};

TEST_F(ProbeOverSsh, TimesAndCapsAJobAndLeavesNothingOnTheHost) {
  write("theirs/sitecustomize.py", "print('theirs ran')\n");
  fs::create_directories(path("host-tmp"));
  const Value run = run_of(
      results_of(Words{"run", "--out=out", "--remote=node1", "--ssh-config",
                       path("cluster/ssh_config"), "--max-steps=150", "--env=STEPS=100000",
                       "--env=OMP_NUM_THREADS=1", "--env=PYTHONPATH=" + path("theirs").string(),
                       "--env=TMPDIR=" + path("host-tmp").string(), "--", "sh", "-c",
                       R"(echo "$RUNBENCH_PROBE_DIRECTORY" >place; "$0" "$1"; sleep 600)",
                       stack_python("torch")} +
                 probed_loop()));
  EXPECT_EQ(run["status"], "ok") << "only the records that came during the run could end it";
  EXPECT_EQ(run["steps"], 150);
  EXPECT_GT(figure(run, "data_wait").number(), 0);
  EXPECT_THAT(read("out/" + run["directory"].text() + "/train.log"), HasSubstr("theirs ran"));
  const fs::path place = lines("place").at(0);
  EXPECT_EQ(place.parent_path().parent_path(), path("host-tmp"));
  EXPECT_FALSE(fs::exists(place.parent_path()));
}

TEST_F(ProbeOverSsh, BringsTheTraceOfAProfiledRunBack) {
  results_of({"run", "--profile", "--out=out", "--remote=node1", "--ssh-config",
              path("cluster/ssh_config"), "--env=OMP_NUM_THREADS=1", "--", stack_python("torch"),
              source_path("tests/gpu/slowed.py"), "cpu"});
  const Value profile = json_of({"why", "out"});
  EXPECT_EQ(profile["steps"], 16);
  EXPECT_THAT(column(profile["items"], "name"), Contains("aten::addmm"));
}

TEST_F(Slurm, TheProbeTimesAndCapsTheRanksOfTwoNodes) {
  const Value run = run_of(results_of(
      Words{"run", "--slurm=nodes=2", "--slurm=gpus=0", "--max-steps=12", "--env=STEPS=100000",
            "--env=OMP_NUM_THREADS=1", "--env=SLOW_RANK=1", "--env=LOADER_SECONDS=0.05", "--",
            stack_python("torch"), "-m", "torch.distributed.run"} +
      probed_loop()));
  EXPECT_EQ(run["status"], "ok");
  EXPECT_EQ(run["steps"], 12);
  EXPECT_GT(figure(run, "step_time_rank_0").number(), 0);
  EXPECT_GE(figure(run, "data_wait_rank_1").number(), 50);
}

TEST_F(Slurm, ANodeThatLosesItsPeerAfterTheProbesCapDoesNotFailTheRun) {
  const std::string script = R"("$@"; [ $SLURM_NODEID = 0 ] && exit
      echo "torch.distributed.DistNetworkError: Failed to recv, got 0 bytes."; exit 1)";
  const Value run =
      run_of(results_of(Words{"run", "--slurm=nodes=2", "--slurm=gpus=0", "--max-steps=12",
                              "--env=STEPS=100000", "--env=OMP_NUM_THREADS=1", "--", "sh", "-c",
                              script, "sh", stack_python("torch"), "-m", "torch.distributed.run"} +
                        probed_loop()));
  EXPECT_EQ(run["status"], "ok");
  EXPECT_EQ(run["steps"], 12);
}

}  // namespace
}  // namespace runbench::test
