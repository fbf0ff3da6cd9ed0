// The in-job probe on unmodified scripts, with real PyTorch on the CPU.
#include "plugins/log_figures.hpp"
#include "stacks/stack.hpp"

namespace runbench::test {
namespace {

class Probe : public Workspace {
 protected:
  Probe() {
    env["HF_HUB_OFFLINE"] = "1";
    env["OMP_NUM_THREADS"] = "1";
    env["GLOO_SOCKET_IFNAME"] = "lo";
  }

  static Words script(const std::string& file, const std::string& environment = "torch") {
    return {stack_python(environment), source_path("tests/stacks") / file};
  }
  static Words plain_loop() { return script("probe/train.py"); }
  static Words two_ranks() {
    return {stack_python("torch"),     "-m",
            "torch.distributed.run",   "--nproc-per-node=2",
            "--master-addr=127.0.0.1", "--master-port={port}",
            plain_loop().back()};
  }

  Value results_of(const Words& flags, const Words& command, int code = 0) {
    return json_of(Words{"run"} + flags + Words{"--"} + command, code);
  }
  Value run(const Words& flags, const Words& command, int code = 0) {
    return results_of(flags, command, code)["cases"].list().at(0)["runs"].list().at(0);
  }

  static Value verdict_on(const Value& results, const std::string& metric) {
    return results["comparison"]["cases"].list().at(0)["metrics"][metric]["verdict"];
  }
  static double samples_per_step(const Value& run) {
    return figure(run, "throughput").number() * figure(run, "step_time").number() / 1000;
  }
};

TEST_F(Probe, CountsEveryShapeOfLoopAndChangesNeitherLossesNorGraphs) {
  const Finished finished = execute(script("probe/checks.py"));
  EXPECT_EQ(finished.code, 0) << finished.err;
}

TEST_F(Probe, APlainLoopIsTimedAndASlowerLoaderIsARegression) {
  env["LOADER_SECONDS"] = "0.15";
  const Value base = run({"--out", "base"}, plain_loop());
  EXPECT_EQ(base["steps"], 16);
  EXPECT_GE(figure(base, "data_wait").number(), 150);
  EXPECT_GE(figure(base, "step_time").number(), 150);
  EXPECT_NEAR(samples_per_step(base), 8, 3);

  const Words judged{"--baseline", "base", "--no-confirm"};
  env["LOADER_SECONDS"] = "0.45";
  const Value slower = results_of(judged, plain_loop(), 1);
  EXPECT_EQ(verdict_on(slower, "sustained_step_time"), "worse");
  EXPECT_TRUE(verdict_on(slower, "data_wait").is_null()) << "it is not gated by default";

  // A loaded machine can slow any run by more than the margin, so these steps wait less.
  env["LOADER_SECONDS"] = "0.02";
  EXPECT_EQ(verdict_on(results_of(judged, plain_loop()), "sustained_step_time"), "better");
  env["PAUSE_SECONDS"] = "6";
  const Value paused = results_of(judged, plain_loop(), 1);
  EXPECT_EQ(verdict_on(paused, "step_time"), "better");
  EXPECT_EQ(verdict_on(paused, "sustained_step_time"), "worse");
}

TEST_F(Probe, TheStockTrainerIsTimedAndCapped) {
  env["STEP_SECONDS"] = "0.02";
  const Value whole = run({}, script("stock_trainer.py"));
  EXPECT_GE(figure(whole, "step_time").number(), 20);

  const Value capped = run({"--max-steps", "6"}, script("stock_trainer.py"));
  EXPECT_EQ(capped["status"], "ok");
  EXPECT_EQ(capped["steps"], 6);
  EXPECT_GE(figure(capped, "step_time").number(), 20);
}

TEST_F(Probe, ANanThatTheTrainerHidesFailsTheRun) {
  env["STEP_SECONDS"] = "0";
  env["NAN_FROM"] = "4";
  for (const Words& flags : {Words(), Words{"--max-steps", "6"}}) {
    const Value failed = run(flags, script("stock_trainer.py"), 3);
    EXPECT_EQ(ending(failed), "diverged");
    EXPECT_THAT(failed["failure"]["message"].text(), HasSubstr("parameters hold NaN"));
  }
}

TEST_F(Probe, ATrainerWithoutGradientsFailsTheRun) {
  env["STEP_SECONDS"] = "0";
  env["FROZEN"] = "1";
  EXPECT_THAT(run({}, script("stock_trainer.py"), 3)["failure"]["message"].text(),
              HasSubstr("every gradient was 0"));
}

TEST_F(Probe, LightningIsTimedAndCapped) {
  const Words lightning = script("probe/train_with_lightning.py", "lightning");
  EXPECT_GE(figure(run({}, lightning), "step_time").number(), 20);

  const Value capped = run({"--max-steps", "10", "--probe-loss"}, lightning);
  EXPECT_EQ(capped["status"], "ok");
  EXPECT_EQ(figure(capped, "optimizer_steps"), 10);
}

TEST_F(Probe, TwoRanksAreTimedAndCappedAndTheSlowOneShows) {
  env["LOADER_SECONDS"] = "0.1";
  env["SLOW_RANK"] = "1";
  const Value whole = run({}, two_ranks());
  EXPECT_EQ(whole["steps"], 16);
  EXPECT_NEAR(samples_per_step(whole), 16, 6);
  EXPECT_GE(figure(whole, "data_wait_rank_1").number(), 100);
  EXPECT_LT(figure(whole, "data_wait_rank_0").number(), figure(whole, "data_wait").number());

  EXPECT_EQ(run({"--max-steps", "5"}, two_ranks())["steps"], 5);
}

TEST_F(Probe, ASeedMakesTheLossesRepeat) {
  const Value results = results_of({"--seed", "7", "--probe-loss", "--repeat", "2"}, plain_loop());
  const Value::List& runs = results["cases"].list().at(0)["runs"].list();
  EXPECT_EQ(figure(runs.at(0), "loss"), figure(runs.at(1), "loss"));
  EXPECT_NE(figure(run({"--seed", "8", "--probe-loss"}, plain_loop()), "loss"),
            figure(runs.at(0), "loss"));
}

TEST_F(Probe, ACappedRunIsCompleteWhateverTheScriptDoesNext) {
  write("catching.py", R"(
import runpy, sys, traceback
try:
    runpy.run_path(sys.argv[1], run_name="__main__")
except BaseException:
    traceback.print_exc()
    raise RuntimeError("training ended early")
)");
  const Value capped =
      run({"--max-steps", "5"}, {stack_python("torch"), "catching.py", plain_loop().back()});
  EXPECT_EQ(capped["status"], "ok");
  EXPECT_EQ(capped["steps"], 5);
}

TEST_F(Probe, AKilledTrainerDoesNotPassBehindAWrapper) {
  write("killed.py", R"(
import os, runpy, sys
runpy.run_path(sys.argv[1], run_name="__main__")
os.kill(os.getpid(), 9)
)");
  const Words wrapper{"sh", "-c", R"(exec 2>/dev/null; "$0" killed.py "$1"; true)"};
  EXPECT_EQ(run({}, wrapper + plain_loop(), 3)["status"], "incomplete");
}

TEST_F(Probe, AFinishedTrainerDoesNotExcuseTheCrashOfItsChild) {
  write("parent.py", R"py(
import runpy, subprocess, sys, tempfile
runpy.run_path(sys.argv.pop(1), run_name="__main__")
with tempfile.NamedTemporaryFile("w", suffix=".py", dir="/tmp") as child:
    print("raise OSError('cannot export')", file=child, flush=True)
    subprocess.run([sys.executable, child.name])
)py");
  const Value crashed = run({}, {stack_python("torch"), "parent.py", plain_loop().back()}, 3);
  EXPECT_THAT(crashed["failure"]["message"].text(), HasSubstr("cannot export"));
}

}  // namespace
}  // namespace runbench::test
