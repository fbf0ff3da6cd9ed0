#include <csignal>

#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

class JobLog : public ShellJobs {
 protected:
  static constexpr const char* kLog = "out/runs/default/1/train.log";

  /// The log cannot grow between `fill_disk` and `free_disk`, as if its disk were full.
  static constexpr const char* kDisk = R"sh(
    fill_disk() {
      echo full; until grep -q full out/runs/default/1/train.log; do sleep 0.01; done
      prlimit --pid $PPID --fsize=1:
    }
    free_disk() { prlimit --pid $PPID --fsize=unlimited:; }
  )sh";
};

TEST_F(JobLog, SurvivesAJobThatReopensItsOutput) {
  for (const std::string reopen : {
           "echo x >/dev/stderr",                  // It truncates.
           "echo x >>/dev/stdout",                 // It appends.
           "echo x | tee /dev/stderr >/dev/null",  // Another program opens it.
           "exec >/proc/self/fd/2; echo x",        // It stays open.
           R"sh(python3 -c "open('/dev/stdout', 'w').write('x\n')")sh",  // It is closed at exit.
       }) {
    json_of(job("echo tps: 1; " + reopen + "; echo tps: 2 >&2; echo tps: 3"));
    EXPECT_EQ(read(kLog), "tps: 1\nx\ntps: 2\ntps: 3\n") << reopen;
  }
}

TEST_F(JobLog, IsWholeWhileRunbenchIsSuspended) {
  Running sweep = start_runbench(job(
      "touch ready; until [ -e go ]; do sleep 0.01; done; seq 1000000; echo tps: 1; touch done"));
  ASSERT_TRUE(eventually([&] { return fs::exists(path("ready")); }));
  sweep.signal(SIGSTOP);
  write("go", "");
  EXPECT_TRUE(eventually([&] { return fs::exists(path("done")); }));
  sweep.signal(SIGCONT);
  EXPECT_EQ(sweep.wait().code, 0);
  EXPECT_EQ(read(kLog), execute({"seq", "1000000"}).out + "tps: 1\n");
}

TEST_F(JobLog, KeepsWhatWasPrintedWhileTheDiskWasFull) {
  const auto printing = [&](const std::string& loss, int code) {
    return run_of(
        json_of(job(kDisk + ("echo tps: 1 loss: 2; fill_disk; echo tps: 1 loss: " + loss) +
                        "; sleep 0.1; free_disk; echo tps: 1 loss: 1",
                    {"--metric", "loss=loss: (\\S+)"}),
                code));
  };
  EXPECT_EQ(printing("1.5", 0)["steps"], 3);
  EXPECT_EQ(printing("nan", 3)["status"], "failed");
}

TEST_F(JobLog, AGapIsNeverAPassAndItsRunIsDoneAgain) {
  const Value run = run_of(json_of(job(kDisk + std::string(R"sh(
    echo tps: 1
    [ -e once ] || { touch once; fill_disk; seq 1000000; free_disk; }
    echo tps: 1)sh")),
                                   3));
  EXPECT_EQ(run["status"], "incomplete");
  EXPECT_THAT(run["failure"]["message"].text(), HasSubstr("output was lost: File too large"));
  execute({"gzip", kLog});
  EXPECT_EQ(run_of(json_of({"parse", "out"}, 3))["status"], "incomplete");
  EXPECT_EQ(run_of(json_of({"resume", "out"}))["status"], "ok");
}

}  // namespace
}  // namespace runbench::test
