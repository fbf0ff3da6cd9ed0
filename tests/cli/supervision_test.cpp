#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

using Supervision = ShellJobs;

TEST_F(Supervision, AMetricDoesNotExcuseAFailure) {
  const Value results = json_of(job("echo tps: 5; exit 1"), 3);
  EXPECT_EQ(run_of(results)["status"], "failed");
  EXPECT_EQ(run_of(results)["failure"]["kind"], "exit");
  EXPECT_EQ(run_of(results)["metrics"]["throughput"]["value"], 5);
  EXPECT_TRUE(results["cases"].list()[0]["metrics"]["throughput"]["value"].is_null());
}

TEST_F(Supervision, SuccessWithoutAMetricIsAFailure) {
  const Value run = run_of(json_of(job("echo all fine"), 3));
  EXPECT_EQ(run["failure"]["kind"], "no_metrics");
  EXPECT_TRUE(run["metrics"]["throughput"]["value"].is_null());
}

TEST_F(Supervision, SeesACrashThatAPipeHid) {
  const Value run =
      run_of(json_of(job("(echo tps: 5; echo CUDA out of memory.; exit 1) | cat"), 3));
  EXPECT_EQ(run["failure"]["kind"], "oom");
  EXPECT_EQ(run["failure"]["file"], "runs/default/1/train.log");
  EXPECT_EQ(run["failure"]["line"], 2);
}

TEST_F(Supervision, SeesAPythonExceptionThatAPipeHid) {
  const Value run =
      run_of(json_of(job(R"(python3 -c 'print("tps: 5"); raise KeyError(7)' 2>&1 | cat)"), 3));
  EXPECT_EQ(run["failure"]["message"], "KeyError: 7");
}

TEST_F(Supervision, TellsASignalFromAnExitCode) {
  EXPECT_THAT(run_of(json_of(job("kill -9 $$"), 3))["failure"]["message"].text(),
              HasSubstr("signal 9"));
  EXPECT_THAT(run_of(json_of(job("exit 9"), 3))["failure"]["message"].text(), HasSubstr("code 9"));
}

TEST_F(Supervision, EndsWhatAJobLeavesBehindAndNothingElse) {
  const Running bystander = start({"sh", "-c", "echo $$ > bystander; exec sleep 600"});
  ASSERT_TRUE(eventually([&] { return !lines("bystander").empty(); }));
  const Value run = run_of(json_of(job(R"sh(
    (setsid sh -c 'echo $$ >> pids; exec sleep 600' &)
    (setsid sh -c 'trap "" TERM; echo $$ >> pids; exec sleep 600' &)
    sh -c 'echo $$ >> pids; kill -STOP $$' &
    until [ "$(cat pids | wc -l)" = 3 ]; do sleep 0.01; done
    echo tps: 1)sh",
                                       {"--grace", "1s"})));
  EXPECT_THAT(texts(run["warnings"]), ElementsAre(HasSubstr("3 processes that the job left behind"),
                                                  HasSubstr("ignored SIGTERM")));
  EXPECT_THAT(survivors("pids"), IsEmpty());
  EXPECT_EQ(survivors("bystander").size(), 1);
}

TEST_F(Supervision, AJobThatSignalsItsGroupHitsOnlyItself) {
  EXPECT_EQ(run_of(json_of(job("trap '' TERM; kill 0; echo tps: 1")))["status"], "ok");
}

TEST_F(Supervision, AHungJobTimesOutAndTheSweepGoesOn) {
  const Value results = json_of(
      job("echo tps: 1; [ $1 = fine ] || { trap '' TERM; echo $$ > pids; exec sleep 600; }",
          {"--matrix", "mode=hang,fine", "--timeout", "2s", "--grace", "100ms"}, {"{mode}"}),
      3);
  EXPECT_THAT(column(results["cases"], "status"), ElementsAre("failed", "ok"));
  EXPECT_EQ(run_of(results)["failure"]["kind"], "timeout");
  EXPECT_THAT(texts(run_of(results)["warnings"]), ElementsAre(HasSubstr("ignored SIGTERM")));
  EXPECT_THAT(survivors("pids"), IsEmpty());
}

TEST_F(Supervision, OutputWithoutStepsIsAStall) {
  const Value run = run_of(json_of(job("echo tps: 1; while :; do echo waiting; sleep 0.02; done",
                                       {"--stall", "300ms", "--startup", "1h"}),
                                   3));
  EXPECT_EQ(run["failure"]["kind"], "stalled");
  EXPECT_THAT(run["failure"]["hint"].text(), HasSubstr("'stall'"));
}

TEST_F(Supervision, StartUpHasItsOwnAllowance) {
  EXPECT_EQ(
      run_of(json_of(job("sleep 3; echo tps: 1", {"--stall", "2s", "--startup", "1h"})))["status"],
      "ok");
  const Value run =
      run_of(json_of(job("exec sleep 600", {"--stall", "1h", "--startup", "200ms"}), 3));
  EXPECT_EQ(run["failure"]["kind"], "stalled");
  EXPECT_THAT(run["failure"]["hint"].text(), HasSubstr("'startup'"));
}

TEST_F(Supervision, RetriesOnlyCollectiveAndDeviceFaults) {
  struct Row {
    std::string message;
    std::size_t tries;
  };
  for (const Row& row : {Row{"DistBackendError: NCCL error in: x", 3},
                         Row{"RuntimeError: NCCL error: unhandled system error", 3},
                         Row{"RuntimeError: NCCL Error 2: unhandled system error", 3},
                         Row{"CUDA error: an illegal memory access", 3},
                         Row{"CUDA out of memory.", 1}, Row{"a plain bug", 1}}) {
    fs::remove(path("ledger"));
    json_of(job("echo try >> ledger; echo \"$1\"; exit 1", {"--retries", "2"}, {row.message}), 3);
    EXPECT_EQ(lines("ledger").size(), row.tries) << row.message;
  }
}

TEST_F(Supervision, ARetriedRunSaysSoAndKeepsBothLogs) {
  const Value run = run_of(
      json_of(job("[ -e seen ] && echo tps: 4 && exit; touch seen; echo NCCL error in: x; exit 1",
                  {"--retries", "1"})));
  EXPECT_THAT(texts(run["warnings"]), ElementsAre(HasSubstr("after a collective fault")));
  EXPECT_EQ(read("out/runs/default/1/train.log"), "NCCL error in: x\n");
  EXPECT_EQ(read("out/runs/default/1-try2/train.log"), "tps: 4\n");
}

TEST_F(Supervision, KeepsGoingUnlessToldToFailFast) {
  const auto statuses = [&](const Words& flags) {
    return column(
        json_of(job("echo tps: 1; exit $1", Words{"--matrix", "code=1,0"} + flags, {"{code}"}),
                3)["cases"],
        "status");
  };
  EXPECT_THAT(statuses({}), ElementsAre("failed", "ok"));
  EXPECT_THAT(statuses({"--fail-fast"}), ElementsAre("failed", "pending"));
}

TEST_F(Supervision, MeasuresTheWholeTree) {
  const Value metrics = run_of(json_of(job(R"(
    (python3 -c 'import time
held = b"x" * (200 << 20)
while time.process_time() < 0.3: pass')
    echo tps: 1)")))["metrics"];
  EXPECT_GE(metrics["cpu_time"]["value"].number(), 0.29);
  EXPECT_GE(metrics["wall_time"]["value"].number(), 0.29);
  EXPECT_NEAR(metrics["peak_host_memory"]["value"].number(), 0.22, 0.03);
}

TEST_F(Supervision, TheJobInheritsNoInputAndNoDescriptors) {
  EXPECT_EQ(runbench(job("cat; ls /proc/self/fd | wc -l | sed 's/^/tps: /'"), "typed input\n").code,
            0);
  EXPECT_EQ(read("out/runs/default/1/train.log"), "tps: 4\n");  // The fourth is ls's own.
}

TEST_F(Supervision, AFailedSetUpStartsNoCase) {
  const Value results =
      json_of(job("echo tps: 1", {"--setup", "sh -c 'echo no disk; test -e fixed'"}), 3);
  EXPECT_THAT(results["setup_failure"]["message"].text(), HasSubstr("no disk"));
  EXPECT_EQ(run_of(results)["status"], "pending");
  write("fixed", "");
  EXPECT_EQ(run_of(json_of({"resume", "out"}))["status"], "ok");
}

}  // namespace
}  // namespace runbench::test
