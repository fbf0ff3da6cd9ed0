#include <csignal>

#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

using Packing = ShellJobs;

TEST_F(Packing, CasesRunSideBySideOnTheirOwnDevicesAndPorts) {
  // Each waits for the other two, so the sweep ends only if all three run at once.
  const Finished sweep =
      runbench(job(R"sh(
    echo $CUDA_VISIBLE_DEVICES >> devices; mkdir port-$1 || exit
    until [ "$(ls -d port-* | wc -l)" = 3 ]; do sleep 0.01; done
    echo tps: 1)sh",
                   {"--pack", "--devices", "7,6,5,4,3,2,1,0", "--gpus", "1,2,4", "--timeout", "1m"},
                   {"{port}"}));
  EXPECT_EQ(sweep.code, 0) << sweep.out;
  EXPECT_THAT(lines("devices"), ::testing::UnorderedElementsAre("7,6,5,4", "3,2", "1"));
  EXPECT_THAT(sweep.out, HasSubstr("Runs were packed"));
  EXPECT_EQ(run_of(json_of({"parse", "out"}))["packed"], true);
}

TEST_F(Packing, ADeviceIsReusedOnlyOnceTheWholeTreeHasGone) {
  json_of(job(R"sh(
    for pid in $(cat holder-$CUDA_VISIBLE_DEVICES); do ! kill -0 $pid || exit 1; done
    trap '' TERM; setsid sleep 600 & echo $! >> holder-$CUDA_VISIBLE_DEVICES
    echo tps: 1)sh",
              {"--pack", "--devices", "0,1", "--gpus", "1", "--repeat", "4", "--grace", "100ms"}));
  EXPECT_EQ((lines("holder-0") + lines("holder-1")).size(), 4);
}

TEST_F(Packing, ACaseThatChoosesItsDevicesRunsAlone) {
  const Value results = json_of(job("mkdir busy && sleep 0.1 && rmdir busy && echo tps: 1",
                                    {"--pack", "--devices", "0,1", "--gpus", "1", "--repeat", "3",
                                     "--env", "CUDA_VISIBLE_DEVICES=0"}));
  EXPECT_THAT(column(results["cases"].list()[0]["runs"], "status"), ElementsAre("ok", "ok", "ok"));
}

TEST_F(Packing, AnInterruptionEndsEveryRunningCase) {
  Running sweep =
      start_runbench(job("echo $$ >> pids; exec sleep 600",
                         {"--pack", "--devices", "0,1", "--gpus", "1", "--repeat", "3"}));
  ASSERT_TRUE(eventually([&] { return lines("pids").size() == 2; }));
  sweep.signal(SIGINT);
  EXPECT_EQ(sweep.wait().code, 128 + SIGINT);
  EXPECT_THAT(survivors("pids"), IsEmpty());
  EXPECT_THAT(column(json_of({"report", "out"}, 3)["cases"].list()[0]["runs"], "status"),
              ElementsAre("incomplete", "incomplete", "pending"));
}

TEST_F(Packing, NeedsAPool) {
  EXPECT_THAT(refusal(job("true", {"--pack", "--gpus", "1"})),
              HasSubstr("name them with --devices"));
}

}  // namespace
}  // namespace runbench::test
