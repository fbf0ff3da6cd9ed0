// How `why` tells a change from the noise of the host, in traces of the CPU alone.
#include "why/why_fixture.hpp"

namespace runbench::test {
namespace {

struct CpuStep {
  double fetch = 1;
  double product = 50;
  int products = 1;
  double python = 7;
  double speed = 1;  ///< It multiplies all times.
  double pause = 0;  ///< It interrupts one of eight short operators, and another in the next step.
};

/// Each step varies by about 1%. `change` may alter the step of an index.
MadeUpTrace cpu_trace(int steps, const CpuStep& usual = {},
                      const std::function<void(int, CpuStep&)>& change = {}) {
  MadeUpTrace trace;
  double now = 0;
  for (int i = 0; i < steps; ++i) {
    CpuStep step = usual;
    if (change) change(i, step);
    const double start = now;
    const auto take = [&](double time) {
      const double taken = time * step.speed * (1 + 0.01 * (i % 3 - 1));
      now += taken;
      return taken;
    };
    const auto call = [&](const std::string& name, double time) {
      const double from = now;
      trace.event("cpu_op", name, from, take(time));
    };
    trace.fetch(start, take(step.fetch));
    for (int k = 0; k < step.products; ++k) call("aten::mm", step.product);
    for (int k = 0; k < 8; ++k) call(fmt::format("op{}", k), 0.25 + (k == i % 8 ? step.pause : 0));
    take(step.python);
    trace.step(start, now - start);
  }
  return trace;
}

class HostNoise : public Why {
 protected:
  /// Returns the Markdown report of the last comparison, whose sentences are not wrapped.
  std::string report() {
    return runbench({"why", "base.json", "new.json", "--format", "markdown"}).out;
  }
};

TEST_F(HostNoise, TheVerdictFollowsTheStepsAndTheirScatter) {
  struct Row {
    const char* why;
    int steps;
    CpuStep step;
    const char* verdict;
    const char* headline;
  };
  const std::vector<Row> rows{
      {"nothing changed", 16, {}, "same", "SAME"},
      {"whole runs differ by 1%", 16, {.speed = 1.01}, "same", "SAME"},
      {"more steps do not average out a drift of 4%", 16, {.speed = 1.04}, "same", "UNCLEAR"},
      {"or one of 9%", 16, {.speed = 1.09}, "same", "UNCLEAR"},
      {"tight steps show 15%", 16, {.speed = 1.15}, "slower", "SLOWER"},
      {"three show 15%", 3, {.speed = 1.15}, "slower", "SLOWER"},
      {"a faster host", 5, {.speed = 0.85}, "faster", "FASTER"},
      {"two steps may agree by chance", 2, {.speed = 1.1}, "same", "UNCLEAR"},
      {"but not at twice the time", 2, {.speed = 2}, "slower", "SLOWER"},
      {"interruptions make equal steps uncertain", 3, {.pause = 30}, "same", "UNCLEAR"},
      {"one step says little", 1, {.speed = 1.6}, "same", "UNCLEAR"},
      {"but it shows five times the time", 1, {.speed = 5}, "slower", "SLOWER"}};
  for (const Row& row : rows) {
    SCOPED_TRACE(row.why);
    const Value found = why(cpu_trace(row.steps), cpu_trace(row.steps, row.step));
    EXPECT_EQ(found["verdict"], row.verdict);
    EXPECT_EQ(found["unclear"], row.headline == std::string("UNCLEAR"));
    EXPECT_THAT(found["causes"].list(), IsEmpty());
    EXPECT_THAT(report(),
                AllOf(HasSubstr(row.headline),
                      HasSubstr(found["unclear"] == true ? "A busier or slower host" : ""),
                      HasSubstr(found["verdict"] == "same"
                                    ? "would show only above"
                                    : "by about the same factor. A busier or slower host")));
  }
}

TEST_F(HostNoise, TheDetectableChangeIsWhereTheVerdictChanges) {
  const Value same = why(cpu_trace(3), cpu_trace(3));
  const double share = same["detectable_change"].number() / same["step_time"]["base"].number();
  EXPECT_EQ(why(cpu_trace(3), cpu_trace(3, {.speed = 1 + 0.9 * share}))["verdict"], "same");
  EXPECT_EQ(why(cpu_trace(3), cpu_trace(3, {.speed = 1 + 1.1 * share}))["verdict"], "slower");
}

TEST_F(HostNoise, StepsThatScatterWidelyAlsoDriftBetweenRuns) {
  const auto scatter = [](int index, CpuStep& step) { step.speed *= 1 + 0.1 * (index % 5); };
  const auto at = [&](double speed) { return cpu_trace(16, {.speed = speed}, scatter); };
  EXPECT_EQ(why(at(1), at(1.35))["unclear"], true);
  EXPECT_EQ(why(at(1), at(2.5))["verdict"], "slower");
}

TEST_F(HostNoise, InterruptionsThatLengthenAllStepsAlikeAreNoVerdict) {
  const Value found = why(cpu_trace(16), cpu_trace(16, {.product = 80, .pause = 30}));
  EXPECT_EQ(found["unclear"], true);
  EXPECT_THAT(found["causes"].list(), IsEmpty());
}

TEST_F(HostNoise, OneSlowStepHidesNoUniformChange) {
  const auto first = [](int index, CpuStep& step) { step.python += index == 0 ? 60 : 0; };
  EXPECT_EQ(why(cpu_trace(6, {}, first), cpu_trace(6, {.speed = 1.15}, first))["verdict"],
            "slower");
}

TEST_F(HostNoise, ABusyHostIsNoCauseAndHidesNone) {
  struct Row {
    const char* why;
    int steps;
    CpuStep step;
    Words causes;
    std::function<void(int, CpuStep&)> change = {};
  };
  const std::vector<Row> rows{
      {"an operator is slower", 16, {.product = 58}, {"compute"}},
      {"runs differ by a few percent", 16, {.product = 53}, {}},
      {"a slower CPU does not slow all parts equally", 16, {.product = 60, .speed = 1.4}, {}},
      {"two parts are slower", 16, {.fetch = 60, .product = 80}, {"data", "compute"}},
      {"a slower CPU does not explain a far slower loader",
       5,
       {.fetch = 30, .speed = 1.3},
       {"data"}},
      {"interruptions may also have stretched a long operator",
       5,
       {.product = 90, .pause = 40},
       {}},
      {"they add no calls", 2, {.products = 2, .pause = 40}, {"compute"}},
      {"nor do they hide a slow loader in three steps", 3, {.fetch = 30, .pause = 20}, {"data"}},
      {"or in two", 2, {.fetch = 30, .pause = 10}, {"data"}},
      {"one step has exact counts", 1, {.products = 2}, {"compute"}},
      {"one pause can double one step", 1, {.fetch = 61}, {}},
      {"but it does not last this long", 1, {.fetch = 150}, {"data"}},
      {"one step changes in several parts", 1, {.fetch = 60, .product = 120, .python = 50}, {}},
      {"other processes interrupt most steps",
       16,
       {},
       {},
       [](int i, CpuStep& step) {
         step.fetch += i % 5 == 0 ? 40 : 0;
         step.product += i % 2 * 40;
         step.python += i % 3 > 0 ? 40 : 0;
       }},
      {"they stall only the longest operator",
       16,
       {},
       {},
       [](int i, CpuStep& step) { step.product += i % 2 * 200; }},
      {"one interruption adds to a small drift",
       16,
       {.fetch = 1.05},
       {},
       [](int i, CpuStep& step) { step.fetch += i == 5 ? 200 : 0; }},
      {"a loader with four workers is too slow", 16, {}, {"data"}, [](int i, CpuStep& step) {
         step.fetch += i % 4 == 0 ? 300 : 0;
       }}};
  for (const Row& row : rows) {
    SCOPED_TRACE(row.why);
    const MadeUpTrace other = cpu_trace(row.steps, row.step, row.change);
    const Value found = why(cpu_trace(row.steps), other);
    const Value reversed = why(other, cpu_trace(row.steps));
    EXPECT_EQ(column(found["causes"], "category"), row.causes);
    EXPECT_EQ(reversed["causes"].list().size(), row.causes.size());
    if (row.causes.empty()) continue;
    EXPECT_EQ(found["verdict"], "slower");
    EXPECT_EQ(reversed["verdict"], "faster");
  }
}

TEST_F(HostNoise, OneLargeCallAmongManySmallOnesOfItsOperatorIsACause) {
  const auto with = [](int products, double product) {
    return cpu_trace(2, {.product = product, .products = products, .pause = 40});
  };
  EXPECT_THAT(column(why(with(20, 1), with(21, 3))["causes"], "category"), ElementsAre("compute"));
  const MadeUpTrace slower_host =
      cpu_trace(2, {.product = 1, .products = 21, .speed = 2, .pause = 40});
  EXPECT_THAT(why(with(20, 1), slower_host)["causes"].list(), IsEmpty());
}

TEST_F(HostNoise, TheWaitForACpuTellsWhetherTheHostWasBusier) {
  const auto recorded = [](const CpuStep& step, int wait) {
    MadeUpTrace trace = cpu_trace(16, step);
    trace.header += fmt::format(R"("runbench_cpu_wait_ns": {},)", wait * 1'000'000);
    return trace;
  };
  const Value busy = why(recorded({}, 1), recorded({.product = 80}, 31));
  EXPECT_THAT(busy["causes"].list(), IsEmpty());
  EXPECT_EQ(busy["unclear"], true);
  EXPECT_EQ(busy["new"]["cpu_wait"].number(), 31);
  EXPECT_THAT(report(), HasSubstr("busier during the new run, in which each step waited 30.0 ms"));
  EXPECT_EQ(why(recorded({}, 1), recorded({.speed = 1.5}, 1))["verdict"], "slower");
  EXPECT_THAT(report(), HasSubstr("Waiting for a free CPU does not explain it"));
}

}  // namespace
}  // namespace runbench::test
