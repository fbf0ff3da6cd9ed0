// The `warmup` option of the plugins that launch a stack, on a run that is slow at first.
#include <fmt/format.h>

#include "log_formats.hpp"
#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

constexpr int kSlowSteps = 24;
constexpr double kWarmRate = 8192;

/// The Trainer's records have a token count and a time only if it is asked for them.
std::string with_token_count(const std::string& record, const Step& step) {
  return fmt::format(
      "{}, 'num_input_tokens_seen': {}, 'train_runtime': {}, 'train_tokens_per_second': {}}}\n",
      record.substr(0, record.find('}')), step.number * 8192, step.elapsed,
      step.number * 8192 / step.elapsed);
}

class Warmup : public Workspace {
 protected:
  /// The first steps take 4 seconds each, and the others `seconds`.
  static std::string log_of(const std::string& plugin, double seconds, int slow_steps = kSlowSteps,
                            bool counts_tokens = true) {
    const LogFormat& format = *std::ranges::find(log_formats(), plugin, &LogFormat::plugin);
    std::string log = format.opening();
    Training training;
    for (int number = 1; number <= kPlannedSteps; ++number) {
      Step step{number, number <= slow_steps ? 4 : seconds, 0, 2 + 4.0 / number, 20};
      step.elapsed = step.seconds + (training.empty() ? 0 : training.back().elapsed);
      std::string record = format.record(training.emplace_back(step));
      if (plugin == "mindspeed")
        record.insert(record.find("global batch"),
                      fmt::format("TFLOPs: {} | ", kWarmRate / step.seconds));
      log += plugin == "fms" && counts_tokens ? with_token_count(record, step) : record;
    }
    return log + format.closing(training);
  }

  static Words after(const std::string& plugin, const std::string& warmup) {
    return {"--plugin", plugin, "--warmup", warmup};
  }
};

class EachStack : public Warmup, public ::testing::WithParamInterface<std::string> {};

TEST_P(EachStack, LeavesExactlyThoseStepsOutOfEverySpeed) {
  const std::string log = log_of(GetParam(), 1);
  const Value warm = parse_log(log, after(GetParam(), std::to_string(kSlowSteps)));
  EXPECT_EQ(ending(warm), "ok");
  EXPECT_NEAR(figure(warm, "throughput").number(), kWarmRate, 1e-6);

  // Where the throughput is already work over time, there is no separate sustained figure.
  const char* sustained =
      GetParam() == "fms" || GetParam() == "tft" ? "throughput" : "sustained_throughput";
  EXPECT_NEAR(figure(warm, sustained).number(), kWarmRate, 1e-6);
  const Value early = parse_log(log, after(GetParam(), std::to_string(kSlowSteps - 1)));
  EXPECT_LT(figure(early, sustained).number(), 0.9 * kWarmRate);

  const Value usual = parse_log(log, {"--plugin", GetParam()});
  EXPECT_LT(figure(usual, "throughput").number(), 0.7 * kWarmRate);
  EXPECT_EQ(figure(usual, "loss"), figure(warm, "loss"));
  EXPECT_EQ(figure(usual, "peak_memory"), figure(warm, "peak_memory"));
}

TEST_P(EachStack, SpeedsAreComparedOnlyAfterTheSameWarmup) {
  write("base.log", log_of(GetParam(), 1));
  write("slower.log", log_of(GetParam(), 1.2));
  const Words warm = after(GetParam(), std::to_string(kSlowSteps));
  ASSERT_EQ(runbench({"baseline", "base.log", "-o", "usual.json"}).code, 0);
  ASSERT_EQ(runbench(Words{"baseline", "base.log", "-o", "warm.json"} + warm).code, 0);

  EXPECT_EQ(runbench(Words{"compare", "warm.json", "base.log"} + warm).code, 0);
  EXPECT_EQ(runbench(Words{"compare", "warm.json", "slower.log"} + warm).code, 1);
  const Finished mixed = runbench(Words{"compare", "usual.json", "slower.log"} + warm);
  EXPECT_EQ(mixed.code, 3);
  EXPECT_THAT(mixed.out, HasSubstr("the warm-ups differ: the default and 24"));
}

TEST_P(EachStack, ATrendHoldsSpeedsOfOneWarmupOnly) {
  write("run.log", log_of(GetParam(), 1));
  int day = 0;
  const auto add_and_count = [&](const Words& flags) {
    const Words add{
        "history", "add", "run.log", "--db", "h.db", "--time", fmt::format("2026-03-{}", ++day)};
    EXPECT_EQ(runbench(add + flags).code, 0);
    const Value shown = runbench({"history", "show", "--db", "h.db", "--format", "json", "--margin",
                                  "throughput=2%", "--margin", "loss=2%"})
                            .json();
    std::map<std::string, std::size_t> lengths;
    for (const Value& trend : shown["cases"].list().at(0)["trends"].list())
      lengths[trend["metric"].text()] = trend["values"].list().size();
    EXPECT_EQ(lengths["loss"], day) << "the loss does not depend on the warm-up";
    return lengths["throughput"];
  };
  EXPECT_EQ(add_and_count({"--plugin", GetParam()}), 1);
  EXPECT_EQ(add_and_count(after(GetParam(), "24")), 1);
  EXPECT_EQ(add_and_count(after(GetParam(), "24")), 2);
  EXPECT_EQ(add_and_count(after(GetParam(), "12")), 1);
  EXPECT_EQ(add_and_count({"--plugin", GetParam()}), 2);
}

TEST_P(EachStack, AWarmupOfTheWholeRunPassesNoComparison) {
  write("run.log", log_of(GetParam(), 1));
  EXPECT_EQ(runbench(Words{"compare", "run.log", "run.log"} + after(GetParam(), "40")).code, 3);
  EXPECT_EQ(runbench(Words{"parse", "run.log"} + after(GetParam(), "40")).code, 3);
}

INSTANTIATE_TEST_SUITE_P(Warmup, EachStack,
                         ::testing::Values("torchtitan", "fms", "mindspeed", "tft", "graphcore"),
                         [](const auto& row) { return row.param; });

TEST_F(Warmup, AutoFindsWhereTheSpeedSettles) {
  for (const std::string plugin : {"torchtitan", "mindspeed", "graphcore"}) {
    const Value run = parse_log(log_of(plugin, 1, 8), after(plugin, "auto"));
    EXPECT_NEAR(figure(run, "sustained_throughput").number(), kWarmRate, 1e-6) << plugin;
  }
}

TEST_F(Warmup, ZeroCountsEveryRecord) {
  EXPECT_EQ(figure(parse_log(log_of("mindspeed", 1, 1), after("mindspeed", "0")), "step_time"),
            1075);
  // TFT never times the last step of an epoch.
  EXPECT_NEAR(figure(parse_log(log_of("tft", 1, 1), after("tft", "0")), "throughput").number(),
              8192.0 * 39 / 42, 1e-6);
}

TEST_F(Warmup, RefusesWhatAStacksLogCannotSupport) {
  struct Row {
    std::string plugin, warmup, reason;
  };
  const std::vector<Row> rows{
      {"torchtitan", "0", "includes compilation"},
      {"graphcore", "0", "includes compilation"},
      {"fms", "auto", "logs totals"},
      {"tft", "auto", "each epoch"},
      {"mindspeed", "-1", "-1"},
      {"mindspeed", "soon", "a whole number or 'auto'"},
  };
  for (const Row& row : rows) {
    write("run.log", log_of(row.plugin, 1));
    EXPECT_THAT(refusal(Words{"parse", "run.log"} + after(row.plugin, row.warmup)),
                HasSubstr(row.reason));
  }
  const Value totals = parse_log(log_of("fms", 1, kSlowSteps, false), after("fms", "3"));
  EXPECT_THAT(totals["failure"]["hint"].text(), HasSubstr("include_num_input_tokens_seen"));
  EXPECT_EQ(ending(parse_log("Finished | average_ips : 5.0 items/s\n", after("tft", "3"))),
            "no_metrics");
}

TEST_F(Warmup, AnotherDlloggerModelGetsItsSpeedFromItsSteps) {
  std::string log;
  for (int step = 0; step < 6; ++step)
    log += fmt::format("DLL 2024-01-01 10:00:0{0}.0 - {0} train_throughput : {1}\n", step,
                       step < 3 ? 10 : 40);
  EXPECT_DOUBLE_EQ(figure(parse_log(log, after("tft", "3")), "throughput").number(), 40);
}

TEST_F(Warmup, AMindspeedBaselineIsAveragedAgainWithTheRunsWarmup) {
  write("base.log", log_of("mindspeed", 1, 12));
  write("slower.log", log_of("mindspeed", 1.2, 12));
  ASSERT_EQ(runbench({"parse", "base.log", "--format", "mindspeed", "-o", "base.json"}).code, 0);
  for (const std::string warmup : {"12", "auto"}) {
    const Words warm = after("mindspeed", warmup);
    EXPECT_EQ(runbench(Words{"compare", "base.json", "base.log"} + warm).code, 0) << warmup;
    EXPECT_EQ(runbench(Words{"compare", "base.json", "slower.log"} + warm).code, 1) << warmup;
    EXPECT_EQ(runbench(Words{"compare", "base.log", "base.json"} + warm).code, 0) << warmup;
  }
}

}  // namespace
}  // namespace runbench::test
