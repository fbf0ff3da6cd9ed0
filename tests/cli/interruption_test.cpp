#include <csignal>

#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

Words numbers(int first, int last) {
  Words words;
  for (int number = first; number <= last; ++number) words.push_back(std::to_string(number));
  return words;
}

class Interruption : public ShellJobs, public ::testing::WithParamInterface<int> {};

TEST_P(Interruption, InCase10Of120KeepsNineAndResumesTheRest) {
  write("hang", "");
  Running sweep =
      start_runbench(job(R"(
    echo $1 >> ledger
    if [ $1 = 10 ] && [ -e hang ]; then
      setsid sleep 600 &
      printf '%s\n' $! $$ $PPID > pids
      sleep 600
    fi
    echo tps: $1)",
                         {"--matrix", "i=" + formats::join(numbers(1, 120), ",")}, {"{i}"}));
  ASSERT_TRUE(eventually([&] { return lines("pids").size() == 3; }));
  sweep.signal(GetParam());
  EXPECT_EQ(sweep.wait().code, 128 + GetParam());
  if (GetParam() == SIGKILL) {
    ASSERT_TRUE(eventually([&] { return survivors("pids").empty(); }));
  }
  EXPECT_THAT(survivors("pids"), IsEmpty());

  const Words before = column(json_of({"report", "out"}, 3)["cases"], "status");
  EXPECT_EQ(before, Words(9, "ok") + Words{"incomplete"} + Words(110, "pending"));

  fs::remove(path("hang"));
  fs::remove(path("ledger"));
  EXPECT_EQ(column(json_of({"resume", "out"})["cases"], "status"), Words(120, "ok"));
  EXPECT_EQ(lines("ledger"), numbers(10, 120));
}

INSTANTIATE_TEST_SUITE_P(Signal, Interruption, ::testing::Values(SIGINT, SIGTERM, SIGHUP, SIGKILL));

using Resume = ShellJobs;

TEST_F(Resume, WaitsForTheJobOfAKilledRunbench) {
  Running sweep = start_runbench(job(R"sh(
    if [ -e pids ]; then kill -0 "$(cat pids)" || echo tps: 1; exit; fi
    trap '' TERM; echo $$ > pids; exec sleep 600)sh",
                                     {"--grace", "1s"}));
  ASSERT_TRUE(eventually([&] { return !lines("pids").empty(); }));
  sweep.signal(SIGKILL);
  sweep.wait();
  EXPECT_EQ(run_of(json_of({"resume", "out"}))["status"], "ok");
}

TEST_F(Resume, DoesFailedRunsOnlyWhenAsked) {
  json_of(job("echo $1 >> ledger; echo tps: 1; [ $1 = a ] || [ -e fixed ]", {"--matrix", "x=a,b"},
              {"{x}"}),
          3);
  write("fixed", "");
  json_of({"resume", "out"}, 3);
  EXPECT_THAT(lines("ledger"), ElementsAre("a", "b"));
  json_of({"resume", "out", "--retry-failed"});
  EXPECT_THAT(lines("ledger"), ElementsAre("a", "b", "b"));
  fs::remove_all(path("out/runs/x=b/1"));
  EXPECT_EQ(run_of(json_of({"report", "out"}), 1)["status"], "ok");
}

TEST_F(Resume, RecoversALostOrDamagedResultFromTheLogs) {
  json_of(job("echo $1 >> ledger; echo tps: $1",
              {"--matrix", "x=1,2", "--setup", "sh -c 'echo setup >> ledger'"}, {"{x}"}));
  fs::remove(path("out/runs/x=1/1/result.json"));
  write("out/runs/x=2/1/result.json", "{\"format\": 1, \"sta");
  EXPECT_THAT(column(json_of({"report", "out"}, 3)["cases"], "status"),
              ElementsAre("incomplete", "incomplete"));
  EXPECT_EQ(run_of(json_of({"resume", "out"}), 1)["metrics"]["throughput"]["value"], 2);
  EXPECT_THAT(lines("ledger"), ElementsAre("setup", "1", "2"));
}

TEST_F(Resume, WorksInADirectoryThatWasMoved) {
  json_of(job("echo tps: 1 | tee \"$2/note\"; exit $1", {"--matrix", "code=1,0", "--fail-fast"},
              {"{code}", "{run_dir}"}),
          3);
  fs::rename(path("out"), path("moved"));
  EXPECT_THAT(column(json_of({"resume", "moved", "--keep-going"}, 3)["cases"], "status"),
              ElementsAre("failed", "ok"));
  EXPECT_TRUE(fs::exists(path("moved/runs/code=0/1/output/note")));
}

TEST_F(Resume, ReuseRunsWhatIsNewFailedOrChanged) {
  const std::string script = "echo $1 >> ledger; echo tps: 1; [ $1 != bad ]";
  json_of(job(script, {"--matrix", "x=a,bad"}, {"{x}"}), 3);
  json_of(job(script, {"--matrix", "x=new,bad,a", "--reuse"}, {"{x}"}), 3);
  EXPECT_THAT(lines("ledger"), ElementsAre("a", "bad", "new", "bad"));
  json_of(job(script, {"--matrix", "x=a", "--reuse"}, {"{x}", "--changed"}));
  EXPECT_THAT(lines("ledger"), ElementsAre("a", "bad", "new", "bad", "a"));
}

TEST_F(Resume, RunsAreNotMixedWithRunsUnderOtherLibrarySettings) {
  const auto sweep = [&](const std::string& cases) {
    return runbench(job("echo $1 >> ledger; echo tps: 1; [ $1 != bad ]",
                        {"--matrix", cases, "--reuse"}, {"{x}"}));
  };
  env["OMP_NUM_THREADS"] = "2";
  sweep("x=a,bad");
  env["NCCL_DEBUG"] = "INFO";
  EXPECT_THAT(sweep("x=a,bad").err, HasSubstr("sweep began: environment.NCCL_DEBUG"));
  EXPECT_THAT(lines("ledger"), ElementsAre("a", "bad", "bad"));

  env["OMP_NUM_THREADS"] = "3";
  EXPECT_THAT(runbench({"resume", "out", "--retry-failed"}).err,
              HasSubstr("the environment has changed since the sweep began: OMP_NUM_THREADS"));
  sweep("x=a");
  EXPECT_THAT(lines("ledger"), ElementsAre("a", "bad", "bad", "a"));
}

}  // namespace
}  // namespace runbench::test
