// What `why` says about one job.
#include "why/why_fixture.hpp"

namespace runbench::test {
namespace {

TEST_F(Why, AStepIsSplitIntoFiveParts) {
  const Value profile = why(gpu_trace());
  EXPECT_EQ(profile["steps"], 6);
  EXPECT_NEAR(profile["step_time"].number(), 88, 0.001);
  EXPECT_THAT(profile, splits_into({2, 70, 10, 1, 5}));
  EXPECT_THAT(column(profile["kernels"], "name"),
              ElementsAre("gemm_a", "conv_a", "ncclDevKernel_AllReduce(ncclDevComm*)"));
  EXPECT_EQ(profile["kernels"].list()[0]["count"], 6);
  EXPECT_NEAR(profile["kernels"].list()[0]["total_ms"].number(), 240, 0.001);
  EXPECT_EQ(profile["items"].list()[0]["launched_by"], "aten::mm");
}

TEST_F(Why, EachMomentCountsOnce) {
  struct Row {
    const char* why;
    std::function<void(MadeUpTrace&)> fill;
    std::vector<double> split;
  };
  const std::vector<Row> rows{
      {"streams overlap",
       [](MadeUpTrace& it) {
         it.launch("aten::mm", 1);
         it.on_device("a", 10, 30);
         it.on_device("b", 20, 30);
         it.on_device("ncclKernel_AllReduce", 40, 30);
         it.on_device("Memset (Device)", 65, 10, "gpu_memset");
       },
       {0, 40, 20, 5, 35}},
      {"a kernel was launched before the recording",
       [](MadeUpTrace& it) {
         it.on_device("earlier", 0, 20);
         it.launch("aten::mm", 1);
         it.on_device("a", 20, 30);
       },
       {0, 30, 0, 0, 70}},
      {"the profiler missed a launch through the driver",
       [](MadeUpTrace& it) {
         it.launch("aten::mm", 1);
         ++it.correlation;
         it.on_device("triton_poi_fused_0", 20, 30);
       },
       {0, 30, 0, 0, 70}},
      {"a kernel outlasts its step",
       [](MadeUpTrace& it) {
         it.launch("aten::mm", 90);
         it.on_device("a", 95, 30);
       },
       {0, 30, 0, 0, 70}},
      {"queued work hides the loader",
       [](MadeUpTrace& it) {
         it.launch("aten::mm", 1);
         it.on_device("a", 2, 60);
         it.fetch(10, 30);
       },
       {0, 60, 0, 0, 40}},
      {"ROCm files a copy as a kernel, and repeats the step on the device's row",
       [](MadeUpTrace& it) {
         it.launch("aten::copy_", 1, "hipMemcpyAsync");
         it.on_device("__amd_rocclr_copyBuffer", 2, 8);
         it.event("gpu_user_annotation", "ProfilerStep#1", 2, 8, 0);
       },
       {0, 0, 0, 8, 92}},
      {"the exchange between experts is communication",
       [](MadeUpTrace& it) {
         it.launch("", 1);
         it.on_device("void ep::internode::dispatch<8>(int4*)", 2, 8);
       },
       {0, 0, 8, 0, 92}},
      {"the categories have their names of 2021",
       [](MadeUpTrace& it) {
         it.event("Operator", "enumerate(DataLoader)#next", 0, 10);
         it.event("Runtime", "cudaLaunchKernel", 11, 1, 1, R"("correlation": 100)");
         it.on_device("a", 20, 30, "Kernel");
         it.on_device("Memcpy HtoD", 50, 5, "Memcpy");
       },
       {10, 30, 0, 5, 55}},
      {"on a CPU, nested operators count once, and those in the loader are data wait",
       [](MadeUpTrace& it) {
         it.fetch(0, 20);
         it.event("cpu_op", "aten::stack", 5, 10);
         it.event("cpu_op", "aten::linear", 20, 40);
         it.event("cpu_op", "aten::addmm", 22, 30);
         it.event("cpu_op", "aten::copy_", 23, 4);
         it.event("user_annotation", "Optimizer.step#SGD.step", 90, 20);
       },
       {20, 36, 0, 4, 40}},
      {"on a CPU, a collective counts while the loop does nothing else",
       [](MadeUpTrace& it) {
         it.event("cpu_op", "aten::mm", 0, 50);
         it.event("user_annotation", "gloo:all_reduce", 40, 35, 2);
         it.event("cpu_op", "aten::pin_memory", 80, 10, 3);
       },
       {0, 50, 25, 0, 25}},
  };
  for (const Row& row : rows) {
    MadeUpTrace trace;
    trace.step(0, 100);
    row.fill(trace);
    EXPECT_THAT(why(trace), splits_into(row.split)) << row.why;
  }
}

TEST_F(Why, TheKernelsOfAGraphBelongToItsLaunch) {
  MadeUpTrace trace;
  trace.step(0, 100);
  trace.launch("", 1, "cudaGraphLaunch");
  trace.on_device("a", 2, 50);
  trace.on_device("b", 52, 20);
  const Value profile = why(trace);
  EXPECT_EQ(profile["each_step"].list()[0]["kernels"], 2);
  EXPECT_EQ(profile["items"].list()[0]["launched_by"], "cudaGraphLaunch");
}

TEST_F(Why, StepsAreFoundWithoutMarkers) {
  struct Row {
    const char* why;
    int fetches;
    int optimizers;
    int steps;
    double step_time;
  };
  for (const Row& row : {Row{"the optimizer ends each step", 0, 1, 4, 50},
                         Row{"gradients accumulate over two batches", 2, 1, 4, 50},
                         Row{"two optimizers of one class share a batch", 1, 2, 4, 50},
                         Row{"nothing repeats", 0, 0, 1, 200}}) {
    MadeUpTrace trace;
    for (double start = 0; start < 200; start += 50) {
      trace.event("cpu_op", "aten::mm", start, 50);
      for (int i = 0; i < row.fetches; ++i) trace.fetch(start + 10 * i, 1);
      for (int i = 0; i < row.optimizers; ++i)
        trace.event("user_annotation", "Optimizer.step#SGD.step", start + 45 - 10 * i, 5);
    }
    const Value profile = why(trace);
    EXPECT_EQ(profile["steps"], row.steps) << row.why;
    EXPECT_EQ(profile["step_time"].number(), row.step_time) << row.why;
    EXPECT_THAT(texts(profile["notes"]), Contains(HasSubstr("no step markers"))) << row.why;
  }
}

TEST_F(Why, TheMarkerOfAStoppedProfilerIsNoStep) {
  MadeUpTrace trace = gpu_trace();
  trace.step(528, 0.05);
  EXPECT_EQ(why(trace)["steps"], 6);
}

TEST_F(Why, InATraceOfTheProbeTheScriptsMarkersAreNoSteps) {
  MadeUpTrace trace;
  trace.header = R"("runbench_last_step": 6,)";
  for (int i = 0; i < 4; ++i) {
    trace.step(100 * i, 100);
    trace.event("user_annotation", fmt::format("ProfilerStep#{} (runbench)", 4 + i), 100 * i + 70,
                100);
  }
  const Value profile = why(trace);
  EXPECT_EQ(profile["steps"], 3);
  EXPECT_EQ(profile["step_time"].number(), 100);
}

TEST_F(Why, StepsWhoseKernelsWereNotRecordedAreLeftOut) {
  const std::vector<std::pair<std::vector<int>, int>> rows{
      {{2, 2, 2, 2, 2}, 5}, {{2, 2, 1, 0, 0}, 2}, {{0, 1, 2, 2, 2}, 3}, {{0, 2, 2, 2, 0}, 3}};
  for (const auto& [kernels, whole_steps] : rows) {
    MadeUpTrace trace;
    double start = 0;
    for (const int recorded : kernels) {
      trace.step(start, 100);
      trace.launch("aten::mm", start + 1);
      for (int i = 0; i < recorded; ++i) trace.on_device("a", start + 2 + 40 * i, 40);
      start += 100;
    }
    const Value profile = why(trace);
    EXPECT_EQ(profile["steps"], whole_steps);
    EXPECT_THAT(profile, splits_into({0, 80, 0, 0, 20}));
    EXPECT_EQ(profile["notes"].list().empty(), whole_steps == 5);
  }
}

TEST_F(Why, ItSaysIfTheRankThatIsWaitedForMayHaveNoTrace) {
  for (int rank = 0; rank < 2; ++rank) {
    MadeUpTrace trace = gpu_trace({.all_reduce = 10.0 + 30 * rank});
    trace.header = fmt::format(R"("distributedInfo": {{"rank": {}, "world_size": 8}},)", rank);
    write(fmt::format("job/{}.json", rank), trace.json());
  }
  EXPECT_THAT(runbench({"why", "job"}).out, HasSubstr("Only 2 of the 8 ranks"));
}

TEST_F(Why, ItNamesTheRankThatTheOthersWaitFor) {
  const auto write_job = [&](const std::string& folder, int slow_rank) {
    for (int rank = 0; rank < 4; ++rank) {
      const GpuStep step{.fetch = rank == slow_rank ? 32.0 : 2.0,
                         .all_reduce = slow_rank < 0 || rank == slow_rank ? 10.0 : 40.0};
      write(fmt::format("{}/iteration_10/rank{}_trace.json", folder, rank), gpu_trace(step).json());
    }
    write(folder + "/config.json", R"({"batch": 8})");
  };
  write_job("even", -1);
  write_job("uneven", 2);
  EXPECT_TRUE(json_of({"why", "even"})["waited_for"].is_null());
  EXPECT_EQ(json_of({"why", "uneven"})["waited_for"], 2);
  EXPECT_THAT(column(json_of({"why", "even", "uneven"})["causes"], "category"),
              ElementsAre("data"));
  EXPECT_THAT(runbench({"why", "even", "uneven"}).out,
              HasSubstr("wait for rank 2. Data wait grew"));
}

TEST_F(Why, SeveralTracesOfOneRankAreJoined) {
  write("traces/worker0.1.pt.trace.json", gpu_trace().json());
  write("traces/worker0.2.pt.trace.json", gpu_trace({}, 3).json());
  const Value profile = json_of({"why", "traces"});
  EXPECT_EQ(profile["steps"], 9);
  EXPECT_EQ(profile["ranks"].list().size(), 1);
}

}  // namespace
}  // namespace runbench::test
