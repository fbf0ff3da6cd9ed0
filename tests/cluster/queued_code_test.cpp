#include "cli/data_uses.hpp"
#include "cluster/cluster.hpp"

namespace runbench::test {
namespace {

class QueuedCode : public Cluster {
 protected:
  void SetUp() override { start_cluster("slurm"); }
};

TEST_F(QueuedCode, AJobWhoseCodeChangesGivesNoResult) {
  const std::string script = "echo $1 >>log; until [ -e go ]; do sleep 0.1; done; echo tps: 1";
  results_of(
      job(script, {"--matrix", "n=1,2,3", "--detach", "--slurm", "options=--exclusive"}, {"{n}"}),
      3);
  ASSERT_TRUE(eventually([&] { return lines("log").size() == 2; })) << "one job on each node";
  fs::rename(write("edited.sh", "echo tps: 0"), path("job.sh"));
  write("go", "");
  ASSERT_TRUE(eventually([&] { return on_login({"squeue", "--noheader"}).out.empty(); }));
  EXPECT_EQ(lines("log").size(), 2) << "the job in the queue did not run";
  const std::string causes = execute({"grep", "-rh", "the code changed", "out/runs"}).out;
  EXPECT_THAT(causes, HasSubstr("while the job was queued: " + path("job.sh").string()));
  EXPECT_THAT(causes, HasSubstr("while the job ran: " + path("job.sh").string()));

  write("job.sh", script);
  EXPECT_THAT(column(results_of({"resume", "out"})["cases"], "status"),
              ElementsAre("ok", "ok", "ok"));
  EXPECT_EQ(lines("log").size(), 5);
}

TEST_F(QueuedCode, JobsDoNotReadDifferentVersionsOfTheirData) {
  write("shards/p1.npy", "1");
  write("tally.csv", "");
  // The last job waits for the first, so the first has read the data before it changes.
  const std::string script = R"(if [ $1 = 2 ]; then until [ -e go ]; do sleep 0.1; done; fi
f=tally; cat $f.csv; echo $1 >>$f.csv; echo tps: $(cat shards/p$((1)).npy))";
  results_of(job(script, {"--matrix", "n=1,2", "--detach", "--executor", "slurm"}, {"{n}"}), 3);
  ASSERT_TRUE(eventually([&] {
    return !execute({"find", "out", "-name", "read-data"}).out.empty();
  }));
  write("shards/p1.npy", "22");
  write("go", "");
  ASSERT_TRUE(eventually([&] { return on_login({"squeue", "--noheader"}).out.empty(); }));
  EXPECT_THAT(execute({"grep", "-rh", "while the job ran", "out/runs"}).out,
              AllOf(HasSubstr("p1.npy"), Not(HasSubstr("tally"))));
}

TEST_F(QueuedCode, AChangeOfTheDataCountsBeforeAnyJobHasFinished) {
  write("shards/p1.npy", "1");
  const std::string script = R"(wait_for() { until [ -e $1 ]; do sleep 0.1; done; }
echo >>started.log; wait_for both.log; [ $1 = 1 ] || wait_for go.log
cat shards/*; echo >>read.log; wait_for go.log; sleep 1; echo tps: 1)";
  for (const char* changed : {"shards/p1.npy", "shards/p2.npy"}) {
    execute({"sh", "-c", "rm -rf out *.log"});
    results_of(job(script, {"--matrix", "n=1,2", "--detach", "--executor", "slurm"}, {"{n}"}), 3);
    ASSERT_TRUE(eventually([&] { return has("started.log") && read("started.log").size() == 2; }));
    write("both.log", "");
    ASSERT_TRUE(eventually([&] { return has("read.log"); }));
    write(changed, "22");
    write("go.log", "");
    ASSERT_TRUE(eventually([&] { return on_login({"squeue", "--noheader"}).out.empty(); }));
    EXPECT_THAT(execute({"grep", "-rh", "while the job ran", "out/runs"}).out, HasSubstr(changed));
  }
}

TEST_F(QueuedCode, JobsThatRunInTurnNoticeWhatALocalSweepDoes) {
  for (const DataUse& use : kDataUses) {
    execute({"rm", "-rf", "repo", "out"});
    write("repo/train.py", std::string(kPrelude) + use.job + "\nprint('tps: 1')\n");
    write("user", use.user);
    execute({"sh", "-c", kMakeData});
    const Finished finished =
        launch({"run", "--matrix", "case=a,b,c,d", "--cwd", "repo", "--out", "out", "--slurm",
                "options=--exclusive --nodelist=node1", "--metric", "throughput=tps: (\\S+)", "--",
                test_python(), "train.py", "{case}"})
            .wait();
    EXPECT_EQ(finished.code, use.mixed == nullptr ? 0 : 3) << use.name << finished.err;
    if (use.mixed == nullptr) continue;
    EXPECT_THAT(finished.out, HasSubstr(use.mixed)) << use.name;
  }
}

TEST_F(QueuedCode, ANodeGetsTheCredentialsWithoutTheUsersStore) {
  env["XDG_STATE_HOME"] = "/dev/null";
  const std::string argument = "--hf_token=hf_aB3dE5fG7hJ9kL1mN3pQ5rS7";
  results_of(job("echo $1 >got; echo tps: 1", {}, {argument}));
  EXPECT_THAT(lines("got"), ElementsAre(argument));
  EXPECT_THAT(read("out/sweep.json"), Not(HasSubstr("hf_aB3d")));
}

}  // namespace
}  // namespace runbench::test
