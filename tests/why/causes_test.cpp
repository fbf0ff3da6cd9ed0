// What `why` says about two jobs, and how its reports show that.
#include <array>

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
  EXPECT_EQ(alike["unclear"], true);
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

TEST_F(Why, OneStepOnADeviceShowsAnAddedKernelOrAnEvidentCause) {
  GpuStep added;
  added.kernels.push_back({"aten::sort", "sort", 4});
  for (const auto& [step, cause] : {std::pair(added, "compute"),
                                    {{.fetch = 90}, "data"},
                                    {{.all_reduce = 98}, "communication"}}) {
    const Value found = why(gpu_trace({}, 1), gpu_trace(step, 1));
    EXPECT_EQ(found["verdict"], "slower") << cause;
    EXPECT_THAT(column(found["causes"], "category"), ElementsAre(cause));
  }
}

TEST_F(Why, AShortStepOnADeviceShowsACollectiveThatDoublesIt) {
  const auto with = [](double all_reduce) {
    return gpu_trace({.kernels = {{"aten::mm", "gemm_a", 3}}, .all_reduce = all_reduce}, 1);
  };
  const Value found = why(with(3), with(17));
  EXPECT_EQ(found["verdict"], "slower");
  EXPECT_THAT(column(found["causes"], "category"), ElementsAre("communication"));
}

TEST_F(Why, WorkersThatFallBehindStallIrregularly) {
  const auto jitter = [](int index, GpuStep& step) { step.python += index % 5 * 12; };
  const auto stall = [&](int index, GpuStep& step) {
    jitter(index, step);
    step.fetch += std::array{0, 0, 110, 350, 0, 600, 290, 0, 200, 0, 500, 420}.at(index);
  };
  const Value found = why(gpu_trace({}, 12, jitter), gpu_trace({}, 12, stall));
  EXPECT_EQ(found["verdict"], "slower");
  EXPECT_THAT(column(found["causes"], "category"), ElementsAre("data"));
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
