#include <csignal>
#include <thread>

#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

class Suspension : public ShellJobs {
 protected:
  /// Runs a job that logs steps until it is told to end, and meanwhile stops the named processes.
  Value run_stopping(const Words& victims, std::chrono::seconds pause, const Words& flags) {
    fs::remove(path("ready"));
    fs::remove(path("end"));
    write("steps.sh", R"sh(
      echo $$ > trainer; echo tps: 5; echo tps: 5; sleep 0.3; touch ready
      until [ -e end ]; do echo tps: 5; sleep 0.05; done)sh");
    Running sweep = start_runbench(job(R"sh(
      parent_of() { cut -d' ' -f4 /proc/$1/stat; }
      echo $$ > wrapper; echo $PPID > runner; parent_of $(parent_of $PPID) > runbench
      sh steps.sh; true)sh",
                                       flags + Words{"--format", "json"}));
    EXPECT_TRUE(eventually([&] { return fs::exists(path("ready")); }));
    for (const std::string& victim : victims) ::kill(std::stoi(read(victim)), SIGSTOP);
    std::this_thread::sleep_for(pause);
    write("end", "");
    for (const std::string& victim : victims) ::kill(std::stoi(read(victim)), SIGCONT);
    return run_of(sweep.wait().json());
  }
};

TEST_F(Suspension, IsNoStall) {
  for (const Words& victims : {
           Words{"runbench"},                                  // Ctrl-Z
           Words{"trainer"},                                   // SIGSTOP, below a wrapper
           Words{"runbench", "runner", "wrapper", "trainer"},  // scontrol suspend
           Words{"runner", "wrapper", "trainer"},              // Reports of a stall pile up.
       }) {
    const Value run = run_stopping(victims, std::chrono::seconds(3), {"--stall", "1s"});
    EXPECT_EQ(run["status"], "ok") << formats::join(victims, " ");
  }
}

TEST_F(Suspension, CountsNeitherTowardsTheTimeLimitNorInTheFigures) {
  const Value run = run_stopping({"runbench", "runner", "wrapper", "trainer"},
                                 std::chrono::seconds(6), {"--timeout", "5s"});
  EXPECT_EQ(run["status"], "ok");
  EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("was suspended for")));
  const Value exit = read_json("out/runs/default/1/train.exit.json");
  EXPECT_GT(exit["suspended_seconds"].number(), 5);
  EXPECT_DOUBLE_EQ(run["metrics"]["wall_time"]["value"].number(),
                   exit["wall_seconds"].number() - exit["suspended_seconds"].number());
  EXPECT_EQ(run["metrics"]["throughput"]["value"], 5);
  EXPECT_EQ(run["metrics"]["sustained_throughput"]["value"], 5) << "no logged rate shows it";
}

TEST_F(Suspension, OfRunbenchAloneChangesNoFigure) {
  const Value run = run_stopping({"runbench"}, std::chrono::seconds(1), {});
  EXPECT_THAT(texts(run["warnings"]), Not(Contains(HasSubstr("suspended"))));
  EXPECT_FALSE(run["metrics"]["sustained_throughput"]["value"].is_null());
}

TEST_F(Suspension, DoesNotExcuseALaterStall) {
  const Words call =
      job("echo tps: 1; (sleep 1; kill -CONT $$) & kill -STOP $$; sleep 600", {"--stall", "300ms"});
  EXPECT_EQ(run_of(json_of(call, 3))["failure"]["kind"], "stalled");
}

TEST_F(Suspension, ThatNeverEndsStillReachesTheTimeLimit) {
  const Value run = run_of(
      json_of(job("echo tps: 1; kill -STOP $$", {"--stall", "500ms", "--timeout", "2s"}), 3));
  EXPECT_EQ(run["failure"]["kind"], "timeout");
  EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("was suspended for")));
}

}  // namespace
}  // namespace runbench::test
