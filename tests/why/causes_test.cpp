// What `why` says about two jobs, and how its reports show that.
#include "why/why_fixture.hpp"

namespace runbench::test {
namespace {

TEST_F(Why, ItNamesWhatGrewAndNothingElse) {
  struct Row {
    const char* why;
    GpuStep step;
    const char* verdict;
    Words causes;
    Words items;
  };
  const GpuStep::Kernel gemm{"aten::mm", "gemm_a", 40};
  const GpuStep::Kernel conv{"aten::conv2d", "conv_a", 30};
  const std::vector<Row> rows{
      {"nothing changed", {}, "same", {}, {}},
      {"the loader is slower", {.fetch = 30}, "slower", {"data"}, {}},
      {"a collective is slower", {.all_reduce = 25}, "slower", {"communication"}, {}},
      {"a copy is slower", {.copy = 9}, "slower", {"memory"}, {"Memcpy HtoD (Pageable -> Device)"}},
      {"the script pauses", {.python = 25}, "slower", {"host"}, {"Python code outside operators"}},
      {"a kernel costs the step 4%",
       {.kernels = {{"aten::mm", "gemm_a", 43.5}, conv}},
       "slower",
       {"compute"},
       {"gemm_a"}},
      {"a kernel was removed", {.kernels = {gemm}}, "faster", {"compute"}, {"conv_a"}},
      {"cuDNN chose another kernel",
       {.kernels = {gemm, {"aten::conv2d", "conv_b", 30}}},
       "same",
       {},
       {}},
      {"cuDNN chose another kernel, and one was added",
       {.kernels = {gemm, {"aten::conv2d", "conv_b", 30}, {"aten::sort", "sort", 8}}},
       "slower",
       {"compute"},
       {"sort"}},
      {"cuDNN chose a slower kernel",
       {.kernels = {gemm, {"aten::conv2d", "conv_b", 45}}},
       "slower",
       {"compute"},
       {"conv_b", "conv_a"}},
      {"the work moved", {.fetch = 10, .all_reduce = 2}, "same", {"data", "communication"}, {}},
  };
  for (const Row& row : rows) {
    const Value found = why(gpu_trace(), gpu_trace(row.step));
    EXPECT_EQ(found["verdict"], row.verdict) << row.why;
    ASSERT_EQ(column(found["causes"], "category"), row.causes) << row.why;
    if (row.items.empty()) continue;
    EXPECT_EQ(column(found["causes"].list()[0]["items"], "name"), row.items) << row.why;
  }
}

TEST_F(Why, OneSlowStepIsNoChangeAndHidesNone) {
  const auto stall = [](int index, GpuStep& step) { step.python += index == 2 ? 200 : 0; };
  const Value alike = why(gpu_trace(), gpu_trace({}, 6, stall));
  EXPECT_EQ(alike["verdict"], "same");
  EXPECT_THAT(alike["causes"].list(), IsEmpty());
  const Value slower = why(gpu_trace({}, 6, stall), gpu_trace({.python = 25}, 6, stall));
  EXPECT_EQ(slower["verdict"], "slower");
  EXPECT_THAT(column(slower["causes"], "category"), ElementsAre("host"));
}

TEST_F(Why, ASlowStepOfTheBaseDoesNotHideASlowerLoader) {
  const auto stall = [](int index, GpuStep& step) { step.python += index == 1 ? 120 : 0; };
  const Value found = why(gpu_trace({}, 3, stall), gpu_trace({.fetch = 70}, 3));
  EXPECT_EQ(found["verdict"], "slower");
  EXPECT_THAT(column(found["causes"], "category"), ElementsAre("data"));
}

TEST_F(Why, OnACpuAddedCallsCountButADriftOfTheMachineDoesNot) {
  const auto cpu_trace = [](int products, double each) {
    MadeUpTrace trace;
    for (double start = 0; start < 1000; start += 200) {
      trace.step(start, products * each + 1);
      for (int i = 0; i < products; ++i) trace.event("cpu_op", "aten::mm", start + i * each, each);
    }
    return trace;
  };
  EXPECT_THAT(why(cpu_trace(20, 5), cpu_trace(20, 5.25))["causes"].list(), IsEmpty());
  const Value added = why(cpu_trace(20, 5), cpu_trace(21, 5));
  EXPECT_EQ(added["verdict"], "slower");
  EXPECT_THAT(column(added["causes"].list().at(0)["items"], "name"), ElementsAre("aten::mm"));
}

TEST_F(Why, ABusyMachineIsNoCauseAndHidesNone) {
  struct CpuStep {
    double fetch = 10;
    double product = 50;
    double python = 10;
  };
  const auto cpu_trace = [](const std::function<CpuStep(int)>& step_at) {
    MadeUpTrace trace;
    for (int i = 0; i < 16; ++i) {
      const CpuStep step = step_at(i);
      trace.step(1000 * i, step.fetch + step.product + step.python + 0.1 * (i % 3));
      trace.fetch(1000 * i, step.fetch);
      trace.event("cpu_op", "aten::mm", 1000 * i + step.fetch, step.product);
    }
    return trace;
  };
  struct Row {
    const char* why;
    std::function<CpuStep(int)> step_at;
    Words causes;
  };
  const std::vector<Row> rows{
      {"the whole machine is a little slower",
       [](int) {
         return CpuStep{12, 60, 12};
       },
       {}},
      {"other processes interrupt most steps",
       [](int i) {
         return CpuStep{10.0 + (i % 5 == 0 ? 40 : 0), 50.0 + i % 2 * 40,
                        10.0 + (i % 3 > 0 ? 40 : 0)};
       },
       {}},
      {"one interruption adds to a small drift",
       [](int i) { return CpuStep{.fetch = i == 5 ? 200 : 10.3}; },
       {}},
      {"an operator is slower", [](int) { return CpuStep{.product = 58}; }, {"compute"}},
      {"two parts are slower",
       [](int) {
         return CpuStep{60, 80};
       },
       {"data", "compute"}},
      {"a loader with four workers is too slow",
       [](int i) { return CpuStep{.fetch = i % 4 == 0 ? 300.0 : 10.0}; },
       {"data"}}};
  const MadeUpTrace usual = cpu_trace([](int) { return CpuStep(); });
  for (const Row& row : rows) {
    const MadeUpTrace other = cpu_trace(row.step_at);
    EXPECT_EQ(column(why(usual, other)["causes"], "category"), row.causes) << row.why;
    const Value reversed = why(other, usual);
    EXPECT_EQ(reversed["causes"].list().size(), row.causes.size()) << row.why;
    EXPECT_EQ(reversed["verdict"], row.causes.empty() ? "same" : "faster") << row.why;
  }
}

TEST_F(Why, TheNoiseThatATraceCannotRuleOutIsNoCause) {
  struct CpuRun {
    double fetch = 1;
    double product = 50;
    int products = 1;
    double pause = 0;  ///< It delays one of eight short operators in each step.
    double slowdown = 1;
  };
  const auto cpu_trace = [](int steps, const CpuRun& run) {
    MadeUpTrace trace;
    double now = 0;
    const auto call = [&](const std::string& name, double time) {
      trace.event("cpu_op", name, now, time * run.slowdown);
      now += time * run.slowdown;
    };
    for (int i = 0; i < steps; ++i) {
      const double start = now;
      trace.fetch(start, run.fetch * run.slowdown);
      now += run.fetch * run.slowdown;
      for (int k = 0; k < run.products; ++k) call("aten::mm", run.product);
      for (int k = 0; k < 8; ++k)
        call(fmt::format("op{}", k), k == i % 8 ? 0.25 + run.pause : 0.25);
      now += run.slowdown;
      trace.step(start, now - start);
    }
    return trace;
  };
  struct Row {
    const char* why;
    int steps;
    CpuRun run;
    Words causes;
    const char* verdict = "slower";
  };
  const std::vector<Row> rows{
      {"pauses show that the CPU was shared", 16, {.product = 100, .pause = 4}, {}},
      {"without them, the operator is slower", 16, {.product = 100}, {"compute"}},
      {"a shared CPU adds no calls", 2, {.products = 2, .pause = 4}, {"compute"}},
      {"nor does it explain a far slower loader", 5, {.fetch = 30, .pause = 4}, {"data"}},
      {"two steps may both be interrupted in the loader", 2, {.fetch = 5}, {}, "same"},
      {"five steps are not", 5, {.fetch = 5}, {"data"}},
      {"two steps show a large change", 2, {.fetch = 30}, {"data"}},
      {"a small drift of all parts is noise", 16, {.slowdown = 1.15}, {}, "same"},
      {"a step that is slower in all parts is not the same", 16, {.slowdown = 1.5}, {}},
      {"nor is it in two steps", 2, {.slowdown = 2}, {}},
      {"a step that is faster in all parts", 3, {.slowdown = 0.5}, {}, "faster"},
      {"one step says nothing about the machine", 1, {.fetch = 20, .product = 150}, {}},
      {"one step has exact counts", 1, {.products = 2}, {"compute"}}};
  for (const Row& row : rows) {
    const Value found = why(cpu_trace(row.steps, {}), cpu_trace(row.steps, row.run));
    EXPECT_EQ(column(found["causes"], "category"), row.causes) << row.why;
    EXPECT_EQ(found["verdict"], row.verdict) << row.why;
    const bool has_no_cause = row.causes.empty() && found["verdict"] != "same";
    const std::string report = runbench({"why", "base.json", "new.json"}).out;
    EXPECT_EQ(report.find("A busy host") != std::string::npos, has_no_cause) << row.why;
  }
  const Value short_steps =
      why(cpu_trace(2, {.product = 2}), cpu_trace(2, {.fetch = 4, .product = 2}));
  EXPECT_THAT(column(short_steps["causes"], "category"), ElementsAre("data"));
}

TEST_F(Why, SlowerKernelsShowEvenIfTheHostNeverWaitsForThem) {
  const auto queued = [](double kernel_time) {
    MadeUpTrace trace;
    for (int i = 0; i < 4; ++i) {
      trace.step(10 * i, 10);
      trace.launch("aten::mm", 10 * i);
      trace.on_device("gemm", 1 + i * kernel_time, kernel_time);
    }
    return trace;
  };
  const Value found = why(queued(20), queued(30));
  EXPECT_EQ(found["verdict"], "slower");
  EXPECT_EQ(found["step_time"]["new"].number(), 30);
  EXPECT_THAT(texts(why(queued(20))["notes"]), Contains(HasSubstr("which needs 20 ms")));
}

TEST_F(Why, ItSaysFirstIfTheHardwareOrTheRanksDiffer) {
  MadeUpTrace other = gpu_trace();
  other.header = R"("deviceProperties": [{"name": "Model B"}],
                    "distributedInfo": {"rank": 0, "world_size": 8},)";
  EXPECT_THAT(column(why(gpu_trace(), other)["differences"], "name"),
              ElementsAre("device", "ranks"));
  EXPECT_THAT(runbench({"why", "base.json", "new.json"}).out,
              ::testing::StartsWith("SAME: the hardware differs (Model A -> Model B), and the "
                                    "number of ranks differs (1 -> 8)"));
}

TEST_F(Why, EveryFormatShowsTheCauseAsTextAndNoUserPath) {
  const auto with_range = [](double time) {
    MadeUpTrace trace = gpu_trace({.python = time}, 3);
    for (int i = 0; i < 3; ++i) {
      trace.event("python_function", "/home/ada/my work/train.py(7): <script>",
                  (83 + time) * i + 70, 10 + time);
      trace.event("user_annotation", "open /home/ada", (83 + time) * i + 85, 1);
    }
    return trace.json();
  };
  write("base.json", with_range(5));
  write("new.json", with_range(50));
  for (const std::string format : {"terminal", "markdown", "html", "json"}) {
    const std::string text = runbench({"why", "base.json", "new.json", "--format", format}).out;
    EXPECT_THAT(text, AllOf(HasSubstr("train.py(7)"), HasSubstr("new.json"), Not(HasSubstr("/ada")),
                            Not(HasSubstr("my work"))))
        << format;
    if (format == "html") {
      EXPECT_THAT(text, AllOf(HasSubstr("(7): &lt;script&gt;"), HasSubstr("class=\"bars\"")));
    } else if (format == "json") {
      EXPECT_TRUE(fits_schema("why", text));
    } else {
      EXPECT_THAT(text, HasSubstr("███"));
    }
  }
  EXPECT_TRUE(fits_schema("why", runbench({"why", "new.json", "--format", "json"}).out));
}

TEST_F(Why, AReportNeverReplacesATrace) {
  write("traces/rank0.json", gpu_trace().json());
  for (const char* input : {"traces", "traces/rank0.json"})
    EXPECT_THAT(refusal({"why", input, "-o", "traces/rank0.json"}), HasSubstr("would replace"));
}

}  // namespace
}  // namespace runbench::test
