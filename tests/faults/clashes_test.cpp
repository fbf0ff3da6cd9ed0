// Sweeps that want the same devices or the same directory, and reports aimed at their own inputs.
#include <array>
#include <csignal>
#include <thread>

#include "cli/shell_jobs.hpp"
#include "formats/files.hpp"

namespace runbench::test {
namespace {

class Clashes : public ShellJobs {
 protected:
  Clashes() {
    write("bin/nvidia-smi", formats::read_text(source_path("tests/fixtures/nvidia-smi")));
    write("gpus.json", R"({"count": 4})");
    write("hold.sh", "touch $1.began; until [ -e end ]; do sleep 0.01; done; echo tps: 1");
  }

  /// A command whose jobs make NAME.began, and then wait for the file `end`.
  static Words holding(const std::string& name, const Words& flags) {
    return Words{"sh", "-c", "exec \"$@\" 2>$0.err", name, build_path("bin/runbench")} + flags +
           Words{"--plugin",
                 "command",
                 "--metric",
                 "throughput=tps: (\\S+)",
                 "--no-telemetry",
                 "--out",
                 name,
                 "--",
                 "sh",
                 "hold.sh",
                 name};
  }

  bool has_begun(const std::string& name) const { return fs::exists(path(name + ".began")); }

  bool is_waiting(const std::string& name) const {
    return fs::exists(path(name + ".err")) &&
           read(name + ".err").find("waiting for device") != std::string::npos;
  }
};

TEST_F(Clashes, ASweepWaitsExactlyWhenItNeedsADeviceThatIsInUse) {
  struct Row {
    const char* why;
    Words second;
    bool waits;
  };
  int number = 0;
  for (const auto& [why, second, waits] : std::vector<Row>{
           {"the same device", {"--devices", "1", "--gpus", "1"}, true},
           {"another device", {"--devices", "2", "--gpus", "1"}, false},
           {"only the first of the pool is used", {"--gpus", "1"}, false},
           {"a case that does not say may use all", {}, true},
           {"a packed case may get any", {"--gpus", "1", "--pack"}, true},
           {"the device by its UUID", {"--devices", "GPU-00000001"}, true},
           {"the job chooses it", {"--env", "CUDA_VISIBLE_DEVICES=1"}, true},
           {"the job chooses none", {"--env", "CUDA_VISIBLE_DEVICES="}, false},
           {"ab", {"ab", "--a", "env.X=1", "--b", "env.X=2", "--max-repeat", "2"}, true},
           {"tune", {"tune", "--max", "n=1..2", "--env", "N={n}"}, true},
       }) {
    SCOPED_TRACE(why);
    fs::remove(path("end"));
    const std::string a = "a" + std::to_string(++number);
    const std::string b = "b" + std::to_string(number);
    Running first = start(holding(a, {"--devices", "1", "--gpus", "1"}));
    ASSERT_TRUE(eventually([&] { return has_begun(a); }));
    Running other = start(holding(b, second));
    ASSERT_TRUE(eventually([&] { return has_begun(b) || is_waiting(b); })) << read(b + ".err");
    EXPECT_NE(has_begun(b), waits);
    write("end", "");
    EXPECT_EQ(first.wait().code, 0);
    other.wait();
    EXPECT_TRUE(has_begun(b));
  }
}

TEST_F(Clashes, CtrlCEndsTheWaitAndResumeDoesTheRuns) {
  Running first = start(holding("a", {}));
  ASSERT_TRUE(eventually([&] { return has_begun("a"); }));
  Running second = start(holding("b", {}));
  ASSERT_TRUE(eventually([&] { return is_waiting("b"); }));
  EXPECT_THAT(read("b.err"), HasSubstr("(pid " + std::to_string(first.pid()) + ")"));
  second.signal(SIGINT);
  EXPECT_EQ(second.wait().code, 128 + SIGINT);
  EXPECT_FALSE(has_begun("b"));
  write("end", "");
  EXPECT_EQ(run_of(json_of({"resume", "b"}))["status"], "ok");
  EXPECT_EQ(fs::status(env["RUNBENCH_DEVICE_LOCK"]).permissions(), fs::perms(0666));
}

TEST_F(Clashes, CodeThatIsEditedDuringTheWaitIsTheCodeThatIsRecorded) {
  Running first = start(holding("a", {}));
  ASSERT_TRUE(eventually([&] { return has_begun("a"); }));
  Running second = start(holding("b", {}));
  ASSERT_TRUE(eventually([&] { return is_waiting("b"); }));
  const std::string original = read("hold.sh");
  fs::rename(write("edited", "echo tps: 2"), path("hold.sh"));
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  write("end", "");
  EXPECT_EQ(second.wait().code, 0);
  first.wait();

  write("hold.sh", original);
  EXPECT_EQ(execute(holding("b", {"--reuse"})).code, 0);
  EXPECT_EQ(run_of(json_of({"report", "b"}))["metrics"]["throughput"]["value"], 1);
}

TEST_F(Clashes, DevicesStayReservedUntilTheJobOfAKilledSweepHasGone) {
  write("hold.sh", "trap '' TERM; " + read("hold.sh"));
  Running first = start(holding("a", {"--grace", "10m"}));
  ASSERT_TRUE(eventually([&] { return has_begun("a"); }));
  first.signal(SIGKILL);
  first.wait();
  Running second = start(holding("b", {}));
  EXPECT_TRUE(eventually([&] { return has_begun("b") || is_waiting("b"); }));
  EXPECT_FALSE(has_begun("b"));
  write("end", "");
  EXPECT_EQ(second.wait().code, 0);
}

TEST_F(Clashes, SweepsInsideAJobShareItsDevicesOneAtATime) {
  write("inner.sh", "mkdir busy || touch overlapped; sleep 0.3; rmdir busy; echo tps: 1");
  json_of(job(R"sh(
    inner() { env -i PATH=$PATH HOME=$HOME RUNBENCH_DEVICE_LOCK=$RUNBENCH_DEVICE_LOCK "$1" \
      --plugin command --no-telemetry --out $2 -- sh inner.sh >/dev/null && touch $2.passed; }
    inner "$1" x & inner "$1" y; wait; echo tps: 1)sh",
              {"--no-telemetry", "--timeout", "1m"}, {build_path("bin/runbench")}));
  EXPECT_TRUE(fs::exists(path("x.passed")) && fs::exists(path("y.passed")));
  EXPECT_FALSE(fs::exists(path("overlapped")));
}

TEST_F(Clashes, SweepsThatWaitForOneDirectoryNeverShareIt) {
  write("bin/nvidia-smi", "#!/bin/sh\nexit 9\n");
  write("own.sh", "sleep 0.4; echo tps: $1");
  const auto argv = [](int own) {
    return Words{"run",   "--plugin", "command",          "--metric", "throughput=tps: (\\S+)",
                 "--out", "out",      "--format",         "json",     "--",
                 "sh",    "own.sh",   std::to_string(own)};
  };
  std::array all{start_runbench(argv(1)), start_runbench(argv(2)), start_runbench(argv(3)),
                 start_runbench(argv(4))};
  int passed = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Finished sweep = all[i].wait();
    if (sweep.code == 2) continue;
    ASSERT_EQ(sweep.code, 0) << sweep.err;
    EXPECT_EQ(run_of(sweep.json())["metrics"]["throughput"]["value"], i + 1);
    ++passed;
  }
  EXPECT_GT(passed, 0);
}

class ReportFiles : public ShellJobs {
 protected:
  void SetUp() override {
    write("suite.yaml", R"(
plugin: command
options: {command: [sh, job.sh], metrics: {throughput: 'tps: (\S+)'}}
)");
    write("job.sh", "echo tps: 100; echo tps: 100");
    json_of({"run", "suite.yaml", "--out", "out"});
    ASSERT_EQ(runbench({"baseline", "out", "-o", "base.json"}).code, 0);
    ASSERT_EQ(runbench({"history", "add", "out", "--db", "h.db"}).code, 0);
    fs::copy(path(kLog), path("job.log"));
  }

  static constexpr const char* kLog = "out/runs/default/1/train.log";
};

TEST_F(ReportFiles, NeverReplaceAnInput) {
  fs::create_symlink("base.json", path("soft"));
  fs::create_hard_link(path("base.json"), path("hard"));
  fs::create_hard_link(path(kLog), path("hard-log"));
  fs::create_directory_symlink("out/runs", path("runs"));
  const Words parse{"parse", "--plugin", "command", "--metric", "throughput=tps: (\\S+)"};
  for (const auto& [call, victim] : std::vector<std::pair<Words, std::string>>{
           {parse + Words{"job.log", "-o", "./job.log"}, "job.log"},
           {parse + Words{"-o", "job.log", "--", "job.log"}, "job.log"},
           {{"compare", "base.json", "out", "--report", "json=base.json"}, "base.json"},
           {{"compare", "soft", "out", "-o", "base.json"}, "base.json"},
           {{"compare", "base.json", "out", "-o", "soft"}, "base.json"},
           {{"compare", "base.json", "out", "-o", "hard"}, "hard"},
           {{"compare", "base.json", "out", "--history", "h.db", "-o", "h.db"}, "h.db"},
           {{"history", "show", "--db", "h.db", "--report", "json=h.db"}, "h.db"},
           {{"report", "out", "-o", kLog}, kLog},
           {{"report", "out", "-o", "hard-log"}, "hard-log"},
           {{"report", "out", "-o", "runs/default/1/result.json"}, "runs/default/1/result.json"},
           {{"baseline", "out", "-o", "out/results.json"}, "out/results.json"},
           {{"resume", "out", "-o", "out/sweep.json"}, "out/sweep.json"},
           {{"run", "suite.yaml", "--out", "out", "-o", "out/sweep.json"}, "out/sweep.json"},
           {{"run", "suite.yaml", "--baseline", "base.json", "-o", "base.json"}, "base.json"},
           {{"run", "suite.yaml", "-o", "job.sh"}, "job.sh"},
           {{"plan", "suite.yaml", "-o", "suite.yaml"}, "suite.yaml"},
           {{"doctor", "suite.yaml", "-o", "suite.yaml"}, "suite.yaml"},
           {{"tune", "suite.yaml", "--max", "n=1..2", "-o", "suite.yaml"}, "suite.yaml"},
           {{"ab", "suite.yaml", "HEAD~", "HEAD", "-o", "suite.yaml"}, "suite.yaml"},
           {{"bisect", "suite.yaml", "HEAD~", "HEAD", "-o", "suite.yaml"}, "suite.yaml"},
       }) {
    SCOPED_TRACE(formats::join(call, " "));
    const std::string before = read(victim);
    EXPECT_THAT(refusal(call), HasSubstr("would replace"));
    EXPECT_EQ(read(victim), before);
  }
  const Finished piped =
      execute(Words{"sh", "-c", "exec \"$@\" <job.log", "sh", build_path("bin/runbench")} + parse +
              Words{"-", "-o", "job.log"});
  EXPECT_THAT(piped.err, HasSubstr("would replace"));
}

TEST_F(ReportFiles, MayReplaceEarlierReportsAndBaselines) {
  for (const Words& call : {
           Words{"run", "suite.yaml", "--out", "out", "-o", "out/results.json"},
           Words{"resume", "out", "-o", "out/results.json"},
           Words{"baseline", "out", "-o", "base.json"},
           Words{"baseline", "out", "-o", "out/baseline.json"},
           Words{"report", "out", "-o", "out/report.html"},
           Words{"report", "out", "-o", "out/tables/all.csv"},
           Words{"report", "out", "-o", "/dev/null"},
       }) {
    for (int time = 0; time < 2; ++time)
      EXPECT_EQ(runbench(call).code, 0) << formats::join(call, " ");
  }
}

}  // namespace
}  // namespace runbench::test
