// AMD and Intel GPUs, and how runbench chooses among the vendors.
#include "cli/shell_jobs.hpp"
#include "formats/files.hpp"

namespace runbench::test {
namespace {

constexpr const char* kShowFilters =
    "echo $(env | grep -E 'VISIBLE_DEVICES|ZE_AFFINITY|ONEAPI' | sort) >> seen; ";

class GpuVendors : public ShellJobs {
 protected:
  void install_only(const std::string& tool) const {
    for (const std::string other : {"amd-smi", "rocm-smi", "xpu-smi"})
      write("bin/" + other, "#!/bin/sh\nexit 9\n");
    write("bin/" + tool, formats::read_text(source_path("tests/fixtures/gpu-smi")));
  }
};

TEST_F(GpuVendors, AJobIsConfinedAndItsOwnGpusAreSampled) {
  struct Row {
    const char* why;
    const char* tool;
    Variables inherited;
    Words flags;
    const char* seen;
    double gib;  ///< It tells which GPU was sampled.
  };
  const Variables slurm{{"CUDA_VISIBLE_DEVICES", "2,3"},
                        {"ROCR_VISIBLE_DEVICES", "2,3"},
                        {"ZE_AFFINITY_MASK", "2,3"}};
  const Variables own = env;
  for (const auto& [why, tool, inherited, flags, seen, gib] : std::vector<Row>{
           {"HIP's first GPU is the tool's last", "amd-smi", {}, {}, "ROCR_VISIBLE_DEVICES=0", 40},
           {"the older tool", "rocm-smi", {}, {"--devices", "2"}, "ROCR_VISIBLE_DEVICES=2", 20},
           {"HIP's variable stays the only layer",
            "amd-smi",
            {{"HIP_VISIBLE_DEVICES", "1,2"}},
            {},
            "HIP_VISIBLE_DEVICES=1",
            30},
           {"so does its alias",
            "amd-smi",
            {{"CUDA_VISIBLE_DEVICES", "3"}},
            {},
            "CUDA_VISIBLE_DEVICES=3",
            10},
           {"two layers become one",
            "amd-smi",
            {{"ROCR_VISIBLE_DEVICES", "2,3"}, {"HIP_VISIBLE_DEVICES", "1"}},
            {},
            "ROCR_VISIBLE_DEVICES=3",
            10},
           {"the job chooses within the inherited layer",
            "amd-smi",
            {{"ROCR_VISIBLE_DEVICES", "1,2"}},
            {"--env", "HIP_VISIBLE_DEVICES=1"},
            "HIP_VISIBLE_DEVICES=1 ROCR_VISIBLE_DEVICES=1,2",
            20},
           {"Slurm sets every vendor's variable on an AMD node",
            "amd-smi",
            slurm,
            {},
            "ROCR_VISIBLE_DEVICES=2 ZE_AFFINITY_MASK=2,3",
            20},
           {"and on an Intel node",
            "xpu-smi",
            slurm,
            {},
            "CUDA_VISIBLE_DEVICES=2,3 ROCR_VISIBLE_DEVICES=2,3 ZE_AFFINITY_MASK=2",
            30},
           {"a tile", "xpu-smi", {}, {"--devices", "3"}, "ZE_AFFINITY_MASK=3", 40},
           {"an empty mask hides nothing",
            "xpu-smi",
            {{"ZE_AFFINITY_MASK", ""}},
            {},
            "ZE_AFFINITY_MASK=0",
            10},
           {"a tile of a whole card",
            "xpu-smi",
            {{"ZE_AFFINITY_MASK", "1.0"}, {"ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"}},
            {},
            "ZE_AFFINITY_MASK=1.0",
            30},
           {"SYCL's selector has indices",
            "xpu-smi",
            {{"ONEAPI_DEVICE_SELECTOR", "level_zero:1,2"}},
            {},
            "ZE_AFFINITY_MASK=1",
            20},
           {"it only names a backend",
            "xpu-smi",
            {{"ONEAPI_DEVICE_SELECTOR", "level_zero:gpu"}},
            {},
            "ONEAPI_DEVICE_SELECTOR=level_zero:gpu ZE_AFFINITY_MASK=0",
            10},
       }) {
    SCOPED_TRACE(why);
    for (const char* file : {"seen", "started", "sampled"}) fs::remove(path(file));
    install_only(tool);
    env = own;
    env.insert(inherited.begin(), inherited.end());
    const Value run = run_of(json_of(job(
        kShowFilters +
            std::string("touch started; until [ -s sampled ]; do sleep 0.01; done; echo tps: 1"),
        Words{"--gpus", "1", "--timeout", "1m"} + flags)));
    EXPECT_THAT(lines("seen"), ElementsAre(seen));
    EXPECT_EQ(run["metrics"]["peak_memory"]["value"], gib);
    EXPECT_THAT(texts(run["warnings"]), IsEmpty());
    EXPECT_EQ(run_of(json_of({"parse", "out"})), run);
  }
}

TEST_F(GpuVendors, ASelectorThatExcludesGpusIsRefused) {
  install_only("xpu-smi");
  env["ONEAPI_DEVICE_SELECTOR"] = "level_zero:*;!level_zero:0";
  EXPECT_THAT(refusal(job("echo tps: 1", {"--gpus", "1"})), HasSubstr("list the GPUs to use"));
}

TEST_F(GpuVendors, PackedCasesGetSeparateGpus) {
  for (const auto& [tool, variable] :
       Variables{{"amd-smi", "ROCR_VISIBLE_DEVICES"}, {"xpu-smi", "ZE_AFFINITY_MASK"}}) {
    install_only(tool);
    fs::remove(path("seen"));
    json_of(job(kShowFilters +
                    std::string("until [ $(wc -l < seen) = 2 ]; do sleep 0.01; done; echo tps: 1"),
                {"--gpus", "2", "--matrix", "n=1,2", "--pack", "--timeout", "1m"}, {"{n}"}));
    EXPECT_THAT(lines("seen"),
                ::testing::UnorderedElementsAre(variable + "=0,1", variable + "=2,3"));
    EXPECT_THAT(refusal(job("true", {"--gpus", "5"})), HasSubstr("from " + tool + " holds 4"));
  }
}

TEST_F(GpuVendors, ASweepWaitsForAGpuThatAnotherVariableNames) {
  install_only("amd-smi");
  write("hold.sh", "touch held; until [ -e end ]; do sleep 0.01; done");
  Running first = start_runbench({"--plugin", "command", "--no-telemetry", "--out", "first",
                                  "--devices", "3", "--", "sh", "hold.sh"});
  ASSERT_TRUE(eventually([&] { return fs::exists(path("held")); }));
  env["ROCR_VISIBLE_DEVICES"] = "2,3";
  env["HIP_VISIBLE_DEVICES"] = "0";
  json_of(job("echo tps: 1"));
  env["HIP_VISIBLE_DEVICES"] = "1";
  write("second.err", "");
  Running second =
      start(Words{"sh", "-c", "exec \"$@\" 2>second.err", "sh", build_path("bin/runbench")} +
            job("echo tps: 1"));
  EXPECT_TRUE(eventually(
      [&] { return read("second.err").find("waiting for device 3") != std::string::npos; }));
  write("end", "");
  EXPECT_EQ(second.wait().code, 0);
}

TEST_F(GpuVendors, AVariableChoosesAmongTheVendorsOfOneMachine) {
  install_only("amd-smi");
  write("bin/nvidia-smi", formats::read_text(source_path("tests/fixtures/nvidia-smi")));
  write("gpus.json", R"({"count": 1})");
  const Words plan{"plan", "--plugin", "command", "--gpus", "1", "--", "true"};
  EXPECT_THAT(runbench(plan).out, HasSubstr("CUDA_VISIBLE_DEVICES=0 "));
  env["ROCR_VISIBLE_DEVICES"] = "";
  EXPECT_THAT(runbench(plan).out, HasSubstr("CUDA_VISIBLE_DEVICES=0 "));
  env["ROCR_VISIBLE_DEVICES"] = "2,3";
  EXPECT_THAT(runbench(plan).out, HasSubstr("ROCR_VISIBLE_DEVICES=2 "));
}

TEST_F(GpuVendors, DoctorNamesABusyGpuAsTheJobWould) {
  install_only("amd-smi");
  write("started", "");
  EXPECT_THAT(
      runbench({"doctor", "--devices", "0"}).out,
      AllOf(HasSubstr("the machine has 4 x MI300"), HasSubstr("device 0 is busy: 40960 MiB")));
}

TEST_F(GpuVendors, SlurmIsAskedForGpusAndForWholeNodesIfTheJobChooses) {
  const auto plan = [&](const Words& flags) {
    return runbench(Words{"plan", "--plugin", "command", "--executor", "slurm", "--gpus", "2"} +
                    flags + Words{"--", "true"})
        .out;
  };
  EXPECT_THAT(plan({}), AllOf(HasSubstr("--gres=gpu:2"), Not(HasSubstr("--exclusive"))));
  for (const char* setting : {"HIP_VISIBLE_DEVICES=0,1", "ZE_AFFINITY_MASK=0,1"})
    EXPECT_THAT(plan({"--env", setting}), HasSubstr("--exclusive")) << setting;
}

TEST_F(GpuVendors, AnAnswerWithoutAReadableDeviceIsReported) {
  for (const std::string tool : {"nvidia-smi", "npu-smi", "amd-smi", "rocm-smi", "xpu-smi"}) {
    write("bin/" + tool, "#!/bin/sh\necho '<device number=0/>'\n");
    const auto report = HasSubstr(tool + " answered, but runbench can read no device");
    const Words suite{"--plugin", "command", "--gpus", "1", "--", "true"};
    EXPECT_THAT(runbench(Words{"plan"} + suite).err,
                AllOf(report, Not(HasSubstr("no devices were"))));
    EXPECT_THAT(runbench(job("echo tps: 1")).err, report);
    const Finished doctor = runbench(Words{"doctor"} + suite);
    EXPECT_EQ(doctor.code, 2);
    EXPECT_THAT(doctor.out, report);
    fs::remove(path("bin/" + tool));
  }
}

TEST_F(GpuVendors, AJobIsConfinedEvenIfTheToolsAnswerCannotBeRead) {
  const auto seen = [&](const Words& flags) {
    fs::remove(path("seen"));
    json_of(job(kShowFilters + std::string("echo tps: 1"), Words{"--no-telemetry"} + flags));
    return read("seen");
  };
  EXPECT_EQ(seen({"--gpus", "2"}), "\n") << "no tool answers, so there may be no devices";
  for (const auto& [tool, variable] : Variables{{"nvidia-smi", "CUDA_VISIBLE_DEVICES"},
                                                {"npu-smi", "ASCEND_RT_VISIBLE_DEVICES"},
                                                {"amd-smi", "ROCR_VISIBLE_DEVICES"},
                                                {"xpu-smi", "ZE_AFFINITY_MASK"}}) {
    write("bin/" + tool, "#!/bin/sh\necho '<device number=0/>'\n");
    EXPECT_EQ(seen({"--gpus", "2"}), variable + "=0,1\n");
    EXPECT_EQ(seen({}), "\n") << "a job that names no number sees all devices";
    fs::remove(path("bin/" + tool));
  }
}

}  // namespace
}  // namespace runbench::test
