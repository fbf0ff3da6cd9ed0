// The tft plugin, with real PyTorch under its real launcher: two processes, joined by gloo.
#include <csignal>

#include "stacks/stack.hpp"

namespace runbench::test {
namespace {

class TftStack : public Workspace {
 protected:
  TftStack() {
    write("data/traffic_bin/train.bin", "");
    env["GLOO_SOCKET_IFNAME"] = "lo";
  }

  /// One case of 20 steps.
  Words command(const Words& trainer_arguments = {}) const {
    return Words{"run", "--plugin=tft", "--format=json", "--out=out", "--devices=0,1"} +
           Words{"--python", stack_python("torch"), "--root", source_path("tests/stacks/tft")} +
           Words{"--data-root=data", "--dataset=traffic", "--gpus=2", "--batch-size=16"} +
           Words{"--amp=off", "--affinity=disabled", "--sample-data=640,64", "--"} +
           trainer_arguments;
  }

  /// The launcher and its workers, all of which were given the data's path.
  std::vector<pid_t> job() const { return processes_naming(path("data")); }

  static Value only_run(const Finished& finished) {
    return finished.json()["cases"].list().at(0)["runs"].list().at(0);
  }
};

TEST_F(TftStack, MeasuresATwoProcessJob) {
  const Finished finished = runbench(command());
  ASSERT_EQ(finished.code, 0) << finished.err << finished.out;
  const Value run = only_run(finished);
  const auto figure = [&](const char* name) { return run["metrics"][name]["value"].number(); };
  EXPECT_EQ(run["steps"].integer(), 20);
  EXPECT_EQ(figure("timed_steps"), 18);
  // The console rounds to six decimals, so only the file can agree this closely.
  EXPECT_NEAR(figure("throughput") / figure("recomputed_average_ips"), 1, 1e-13);
  EXPECT_NEAR(figure("throughput") * figure("step_time") / 1000, 2 * 16, 1e-6);
  EXPECT_GT(figure("test_p50"), 0);
  EXPECT_THAT(read(fs::path("out") / run["directory"].text() / "train.log"),
              AllOf(HasSubstr("MASTER_PORT : "), Not(HasSubstr("MASTER_PORT : 29500"))));
}

TEST_F(TftStack, NamesTheRankThatDiedAndNotItsEcho) {
  const Finished finished = runbench(command({"--die-at=7"}));
  ASSERT_EQ(finished.code, 3) << finished.err;
  const Value run = only_run(finished);
  EXPECT_EQ(run["status"].text(), "failed");
  EXPECT_THAT(run["failure"]["message"].text(), HasSubstr("rank 1 met a bad batch"));
  EXPECT_TRUE(run["metrics"]["throughput"]["value"].is_null());
  // Rank 0 may be ended before it has logged step 6, but step 6 needed it to be past step 5.
  EXPECT_THAT(run["steps"].integer(), ::testing::AnyOf(6, 7));
  EXPECT_THAT(job(), IsEmpty());
}

TEST_F(TftStack, LeavesNoWorkerWhenCancelled) {
  Running running = start_runbench(command({"--wait-at=7"}));
  ASSERT_TRUE(eventually([&] { return fs::exists(path("data/traffic_bin/waiting")); }));
  ASSERT_GE(job().size(), 3U);
  running.signal(SIGINT);
  const Finished finished = running.wait();
  EXPECT_EQ(finished.code, 128 + SIGINT) << finished.err;
  EXPECT_THAT(job(), IsEmpty());

  const Value run = only_run(finished);
  EXPECT_EQ(run["status"].text(), "incomplete");
  EXPECT_EQ(run["failure"]["kind"].text(), "cancelled");
  EXPECT_GE(run["steps"].integer(), 6) << "the file was never flushed, so these are the console's";
}

}  // namespace
}  // namespace runbench::test
