#include <csignal>
#include <thread>

#include "cli/shell_jobs.hpp"
#include "support/seccomp.hpp"
#include "system/system_calls.hpp"

namespace runbench::test {
namespace {

constexpr const char* kTraining =
    R"("during": {"memory.used": "20992 MiB", "utilization.gpu": "98 %", "power.draw": "500.00 W",
  "temperature.gpu": "71", "clocks.sm": "1980 MHz")";

class Devices : public ShellJobs {
 protected:
  void install_gpus(const std::string& settings) const {
    write("bin/nvidia-smi", read(source_path("tests/fixtures/nvidia-smi")));
    write("gpus.json", R"({"count": 4, )" + settings + "}");
  }

  /// A job that lasts until the sampler has spoken.
  Value sampled_run(const Words& flags = {"--gpus", "2"}, const std::string& then = "") {
    fs::remove(path("sampler"));
    return run_of(json_of(
        job("until [ -s sampler ]; do sleep 0.01; done; " + then + "echo tps: 3000", flags)));
  }

  std::string visible(const Words& flags) {
    fs::remove(path("seen"));
    json_of(job("echo ${CUDA_VISIBLE_DEVICES-all} $1 > seen; echo tps: 1",
                Words{"--no-telemetry"} + flags, {"{devices}"}));
    return lines("seen").at(0);
  }
};

/// No signal can be sent, so the job's child outlives the 30 s for which SIGKILL is repeated.
TEST_F(Devices, NoRunStartsOnADeviceWhileASurvivorMayHoldIt) {
  install_gpus(R"("before": {})");
  const auto sweep = [&](const std::string& device, const std::string& out) {
    return job(
        "[ -e pids ] || { setsid sleep 600 & echo $! >pids; }; echo $1 >>starts; echo tps: 1",
        {"--no-telemetry", "--grace", "0.1", "--matrix", "n=1,2", "--devices", device, "--out",
         out},
        {"{n}"});
  };
  std::jthread([&] {
    ASSERT_TRUE(deny_system_calls({SYS_kill, SYS_pidfd_send_signal}));
    EXPECT_THAT(column(json_of(sweep("1", "out"), 3)["cases"], "status"),
                ElementsAre("ok", "pending"));
  }).join();
  const std::string pid = lines("pids").at(0);
  for (const Words& call : {Words{"resume", "out"}, sweep("1,2", "another")}) {
    const Finished refused = runbench(call);
    EXPECT_EQ(refused.code, 3);
    EXPECT_THAT(refused.err, HasSubstr("process " + pid + " of an earlier job survived SIGKILL"));
  }
  EXPECT_THAT(lines("starts"), ElementsAre("1"));
  json_of(sweep("0", "elsewhere"));

  ::kill(std::stoi(pid), SIGKILL);
  ASSERT_TRUE(eventually([&] { return survivors("pids").empty(); }));
  json_of({"resume", "out"});
  EXPECT_THAT(lines("starts"), ElementsAre("1", "1", "2", "2"));
}

TEST_F(Devices, ThePoolIsTheFlagElseTheVariableElseTheTool) {
  EXPECT_EQ(visible({"--gpus", "2"}), "all 0,1");
  install_gpus(R"("before": {})");
  EXPECT_EQ(visible({}), "all 0,1,2,3");
  EXPECT_EQ(visible({"--gpus", "3"}), "0,1,2 0,1,2");
  env["CUDA_VISIBLE_DEVICES"] = "3,1";
  EXPECT_EQ(visible({"--gpus", "1"}), "3 3");
  EXPECT_EQ(visible({"--devices", "2,0"}), "2,0 2,0");
  EXPECT_THAT(runbench({"plan", "--plugin", "command", "--gpus", "1", "--", "true"}).out,
              HasSubstr("CUDA_VISIBLE_DEVICES=3 "));
}

TEST_F(Devices, ACaseThatCannotFitIsRefusedBeforeAnyRuns) {
  install_gpus(R"("before": {})");
  EXPECT_THAT(refusal(job("touch started", {"--gpus", "1,8"})),
              AllOf(HasSubstr("case gpus=8 needs 8 devices, but the pool from nvidia-smi holds 4"),
                    HasSubstr("hint: ")));
  EXPECT_THAT(refusal(job("touch started", {"--devices", "0,9"})),
              HasSubstr("there is no device 9"));
  env["CUDA_VISIBLE_DEVICES"] = "";
  EXPECT_THAT(refusal(job("touch started", {"--gpus", "1"})),
              HasSubstr("CUDA_VISIBLE_DEVICES holds 0"));
  EXPECT_THAT(refusal(job("touch started", {"--devices", "0-3"})),
              HasSubstr("'0-3' is not a device"));
  EXPECT_FALSE(fs::exists(path("started")));
}

TEST_F(Devices, SamplesGiveMemoryEnergyAndWorkPerJoule) {
  install_gpus(std::string(kTraining) + "}");
  const Value run = sampled_run(
      {"--gpus", "2", "--devices", "3,1,0", "--metric", "throughput.unit=tokens/s/GPU"});
  const auto value = [&](const char* name) { return run["metrics"][name]["value"].number(); };
  EXPECT_THAT(lines("calls.log"), Contains(AllOf(HasSubstr("--id=3,1 "), HasSubstr("--loop-ms"))));
  EXPECT_EQ(value("peak_memory"), 20.5);
  EXPECT_EQ(value("sampled_memory_growth"), 20);
  EXPECT_DOUBLE_EQ(value("energy"), 1000 * value("wall_time"));
  EXPECT_EQ(value("work_per_joule"), 6);
  EXPECT_EQ(run["metrics"]["work_per_joule"]["unit"], "tokens/J");
  EXPECT_THAT(
      (std::vector{value("utilisation"), value("temperature"), value("clock"), value("power")}),
      ElementsAre(98, 71, 1980, 1000));
  EXPECT_THAT(texts(run["warnings"]), IsEmpty());
  EXPECT_THAT(survivors("sampler"), IsEmpty());
  EXPECT_EQ(run_of(json_of({"parse", "out"})), run);

  const Value accelerators = read_json("out/provenance.json")["accelerators"];
  EXPECT_EQ(accelerators["driver"], "550.54.15");
  EXPECT_THAT(column(accelerators["devices"], "name"), Contains("NVIDIA H100 80GB HBM3").Times(4));
}

TEST_F(Devices, WarnsOfABusyOrThrottledDeviceOnAnOldDriverToo) {
  install_gpus(kTraining + std::string(R"(, "clocks_throttle_reasons.active": "0x0000000000000020"},
    "before": {"memory.used": "9000 MiB"}, "unknown": ["clocks_event_reasons.active"])"));
  EXPECT_THAT(texts(sampled_run({"--gpus", "1"})["warnings"]),
              ElementsAre(HasSubstr("device 0 was busy before the run: 9000 MiB"),
                          "device 0 was throttled by heat"));
}

TEST_F(Devices, AnotherProgramOnTheDeviceChangesNoVerdict) {
  const auto sweep = [&](const std::string& before, const std::string& peak,
                         const std::string& out) {
    install_gpus(R"("during": {"memory.used": ")" + peak + R"( MiB"}, "before": {)" + before + "}");
    return sampled_run({"--gpus", "1", "--out", out});
  };
  const std::string holds = R"("memory.used": "9216 MiB")";
  const std::string computes = R"("utilization.gpu": "97 %")";
  sweep(R"("memory.used": "0 MiB")", "20480", "free");
  sweep(holds + ", " + computes, "29696", "shared");
  sweep(computes, "20480", "after-a-job");
  EXPECT_EQ(sweep(holds, "29696", "notebook")["metrics"]["peak_memory"]["value"], 20);

  struct Row {
    const char* why;
    const char* base;
    const char* candidate;
    int code;
  };
  for (const auto& [why, base, candidate, code] : std::vector<Row>{
           {"a slowed base would hide a regression", "shared", "free", 3},
           {"a slowed new side would be a false regression", "free", "shared", 3},
           {"both sides had the same conditions", "shared", "shared", 0},
           {"the utilisation of an ended job lingers", "free", "after-a-job", 0},
           {"an idle program takes only memory", "free", "notebook", 0},
       }) {
    SCOPED_TRACE(why);
    write("baseline.json", runbench({"baseline", base}).out);
    fs::remove(path("history.db"));
    ASSERT_EQ(runbench({"history", "add", "--db", "history.db", base}).code, 0);
    for (const char* against : {base, "baseline.json", "--history=history.db"}) {
      const Finished finished = runbench({"compare", against, candidate});
      EXPECT_EQ(finished.code, code) << against << '\n' << finished.out << finished.err;
      EXPECT_EQ(finished.out.find("another program") != std::string::npos, code != 0);
    }
  }
}

TEST_F(Devices, WhatCannotBeMeasuredIsLeftOutAndFailsNothing) {
  install_gpus(
      R"("during": {"memory.used": "2048 MiB", "power.draw": "[N/A]", "clocks_event_reasons.active": "[Not Supported]"})");
  const Value partial = sampled_run()["metrics"];
  EXPECT_EQ(partial["peak_memory"]["value"], 2);
  EXPECT_TRUE(partial["energy"].is_null());

  install_gpus(kTraining + std::string(R"(}, "dies": true)"));
  const Value dead =
      sampled_run({"--gpus", "2"}, "until [ -e out/runs/*/1/samples.exit ]; do sleep 0.01; done; ");
  EXPECT_THAT(texts(dead["warnings"]), ElementsAre(HasSubstr("sampler stopped early")));
  EXPECT_TRUE(dead["metrics"]["peak_memory"].is_null());

  install_gpus(R"("unknown": ["power.draw"])");
  const Finished refused = runbench(job("echo tps: 1"));
  EXPECT_EQ(refused.code, 0);
  EXPECT_THAT(refused.err, HasSubstr("there is no telemetry"));
}

TEST_F(Devices, AMigInstanceGetsNoEnergyFromItsWholeCard) {
  install_gpus(R"("during": {"utilization.gpu": "[N/A]", "power.draw": "400.00 W"})");
  EXPECT_TRUE(sampled_run({"--gpus", "1"})["metrics"]["energy"].is_null());
}

TEST_F(Devices, OnesThatAJobNeverTouchedDoNotCount) {
  install_gpus(R"("before": {"memory.used": "9000 MiB"}, "during": {"memory.used": "9000 MiB"})");
  const Value run = sampled_run({});
  EXPECT_TRUE(run["metrics"]["peak_memory"].is_null());
  EXPECT_THAT(texts(run["warnings"]), IsEmpty());
}

TEST_F(Devices, OneWithoutAMemoryReadingCountsOnceItWorks) {
  const auto gb10 = [&](const std::string& before, const std::string& during) {
    const std::string readings =
        R"({"memory.used": "[N/A]", "power.draw": "60.00 W", "utilization.gpu": ")";
    install_gpus(R"("before": )" + readings + before + R"("}, "during": )" + readings + during +
                 "\"}");
    return sampled_run({})["metrics"];
  };
  EXPECT_TRUE(gb10("0 %", "2 %")["power"].is_null()) << "the job used the CPU";
  EXPECT_TRUE(gb10("90 %", "90 %")["power"].is_null()) << "a neighbour was at work";
  const Value metrics = gb10("0 %", "96 %");
  EXPECT_EQ(metrics["power"]["value"], 4 * 60);
  EXPECT_TRUE(metrics["peak_memory"].is_null());
}

TEST_F(Devices, AmongMixedModelsTheCardThatCudaMeansIsSampled) {
  install_gpus("");
  write("gpus.json", R"({"count": 2, "names": ["NVIDIA T400", "NVIDIA H100"]})");
  const char* order = "CUDA_DEVICE_ORDER";
  const char* visible = "CUDA_VISIBLE_DEVICES";
  struct Row {
    const char* why;
    Variables inherited;
    Words flags;
    const char* sampled;
  };
  env["LD_LIBRARY_PATH"] = build_path("tests/cuda");
  const Variables own = env;
  for (const auto& [why, inherited, flags, sampled] : std::vector<Row>{
           {"the user's index is in CUDA's order", {{visible, "0"}}, {}, "1"},
           {"the user chose the tool's order", {{visible, "0"}, {order, "PCI_BUS_ID"}}, {}, "0"},
           {"a UUID has no order", {{visible, "GPU-00000000"}}, {}, "0"},
           {"runbench sets the order of its own indices", {}, {"--gpus", "1"}, "0"},
           {"unless the user has set one", {{order, "FASTEST_FIRST"}}, {"--gpus", "1"}, "1"},
           {"the job sets the variable", {}, {"--env", "CUDA_VISIBLE_DEVICES=1"}, "0"},
       }) {
    env = own;
    env.insert(inherited.begin(), inherited.end());
    fs::remove(path("calls.log"));
    sampled_run(flags);
    EXPECT_THAT(lines("calls.log"), Contains(HasSubstr("--id=" + std::string(sampled) + " --loop")))
        << why;
  }
}

TEST_F(Devices, IfCudaCannotBeAskedOnlyAllOfTheMixedModelsAreSampled) {
  install_gpus("");
  write("gpus.json", R"({"count": 2, "names": ["NVIDIA T400", "NVIDIA H100"], )" +
                         std::string(kTraining) + "}}");
  write("bin/python", "#!/bin/sh\nexit 1\n");
  env["CUDA_VISIBLE_DEVICES"] = "0";
  const Finished finished = runbench(job("echo tps: 1", {"--gpus", "1", "--format", "json"}));
  EXPECT_THAT(finished.err, HasSubstr("no telemetry; set CUDA_DEVICE_ORDER=PCI_BUS_ID"));
  EXPECT_EQ(run_of(finished.json())["status"], "ok");
  EXPECT_THAT(lines("calls.log"), Not(Contains(HasSubstr("memory.used"))));
  env["CUDA_VISIBLE_DEVICES"] = "1,0";
  EXPECT_EQ(sampled_run()["metrics"]["power"]["value"], 1000);
}

TEST_F(Devices, NpusAreFoundAndSampledToo) {
  write("bin/npu-smi", R"sh(#!/bin/sh
[ -e ~/here/started ] && used=23480 || used=3000
echo "| npu-smi 24.1.0   Version: 24.1.0  |"
for npu in 0 1; do
  echo "| $npu  910B2 | OK           | 300.0  51    0 / 0         |"
  echo "| 0           | 0000:5A:00.0 | 0      0 / 0 $used/ 65536  |"
done
[ $used = 3000 ] || echo $$ > ~/here/sampler
)sh");
  const Value run =
      run_of(json_of(job("echo $ASCEND_RT_VISIBLE_DEVICES > started; until [ -s sampler ]; do "
                         "sleep 0.01; done; echo tps: 1",
                         {"--gpus", "2", "--devices", "1,0"})));
  EXPECT_EQ(read("started"), "0,1\n") << "CANN needs ascending ids";
  EXPECT_EQ(run["metrics"]["sampled_memory_growth"]["value"], 20);
  EXPECT_EQ(run["metrics"]["temperature"]["value"], 51);
  EXPECT_TRUE(run["metrics"]["power"].is_null()) << "the NPUs were never busy";
  EXPECT_THAT(texts(run["warnings"]), IsEmpty());
  EXPECT_EQ(read_json("out/provenance.json")["accelerators"]["driver"], "24.1.0");

  env["ASCEND_RT_VISIBLE_DEVICES"] = "1,0";
  json_of(job("echo $ASCEND_RT_VISIBLE_DEVICES > seen; echo tps: 1"));
  EXPECT_EQ(read("seen"), "0,1\n") << "also for a case that does not say how many it needs";
}

TEST_F(Devices, TheSamplerDiesWithRunbench) {
  install_gpus(R"("before": {})");
  Running sweep = start_runbench(job("exec sleep 600"));
  ASSERT_TRUE(eventually([&] { return !lines("sampler").empty(); }));
  sweep.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return survivors("sampler").empty(); }));
}

TEST_F(Devices, MemoryIsGatedAndANewDriverIsNamed) {
  install_gpus(std::string(kTraining) + "}");
  sampled_run();
  install_gpus(R"("during": {"memory.used": "30720 MiB"}, "driver": "580.65")");
  sampled_run();
  const Finished comparison = runbench({"compare", "out.1", "out"});
  EXPECT_EQ(comparison.code, 1);
  EXPECT_THAT(comparison.out, AllOf(HasSubstr("peak_memory  20.50  -> 30"),
                                    HasSubstr("accelerators.driver: 550.54.15 -> 580.65")));
}

}  // namespace
}  // namespace runbench::test
