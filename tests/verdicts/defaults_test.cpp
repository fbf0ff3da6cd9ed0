// What a default comparison judges, and when it may not pass.
#include <fmt/format.h>

#include "cli/shell_jobs.hpp"
#include "formats/json.hpp"

namespace runbench::test {
namespace {

class DefaultVerdicts : public ShellJobs {
 protected:
  /// Runs a sweep whose nth run prints the nth of these texts.
  void sweep(const std::string& out, const Words& logs, const Words& flags = {}) {
    for (std::size_t i = 0; i < logs.size(); ++i) write(fmt::format("{}-{}.txt", out, i), logs[i]);
    write("count", "0");
    const Finished finished = runbench(
        Words{"--plugin", "command", "--out", out, "--repeat", std::to_string(logs.size())} +
        (flags.empty() ? kSpeed : flags) +
        Words{"--", "sh", "-c", "n=$(cat count); echo $((n + 1)) >count; cat $0-$n.txt", out});
    ASSERT_EQ(finished.code, 0) << finished.out << finished.err;
  }

  static std::string lines_of(const std::string& key, const std::vector<double>& values) {
    std::string text;
    for (const double value : values) text += fmt::format("{}: {}\n", key, value);
    return text;
  }

  /// One run for each rate.
  static Words runs_at(const std::vector<double>& rates) {
    Words logs;
    for (const double rate : rates) logs.push_back(lines_of("tps", {rate}));
    return logs;
  }

  static Value metrics_in(const Value& document) {
    return document["cases"].list().front()["metrics"];
  }

  /// Leaves in a baseline only the keys that release 0.1 wrote, with these values.
  void write_old_baseline(const std::string& directory, const Value::Map& values) {
    Value baseline = runbench({"baseline", directory}).json();
    Value& metrics = baseline.edit("cases").edit_list().front().edit("metrics");
    for (auto& [name, figure] : metrics.edit_map()) {
      for (const char* key : {"summary", "sustained_ratios", "median_ratios"}) figure.erase(key);
    }
    for (const auto& [name, value] : values) metrics.edit(name).set("value", value);
    write("old.json", formats::to_json(baseline));
  }

  int compare(const Words& arguments) { return runbench(Words{"compare"} + arguments).code; }

  const Words kSpeed{"--metric", "throughput=tps: (\\S+)"};
  const Words kLoss{"--metric", "loss=loss: (\\S+)"};
  const std::string kSteady = lines_of("tps", {100, 100, 100, 100, 100, 100, 100, 100});
  const std::string kStalling = lines_of("tps", {100, 100, 100, 25, 100, 100, 100, 25});
};

TEST_F(DefaultVerdicts, SustainedSpeedIsWorkOverElapsedTime) {
  struct Row {
    const char* why;
    std::string log;
    Words options;
    const char* name;
    double sustained;
  };
  const std::vector<Row> rows{
      {"a rate has its harmonic mean", kStalling, kSpeed, "throughput", 8 / (6 / 100.0 + 2 / 25.0)},
      {"a time has its mean",
       lines_of("t", {10, 10, 10, 50}),
       {"--metric", "step_time=t: (\\S+)"},
       "step_time",
       20},
      {"the warm-up is left out", "tps: 1\n" + kSteady, kSpeed, "throughput", 100},
      {"a value counts for the steps since the last one",
       "1 tps: 100\n2 tps: 100\n3 tps: 100\n10 tps: 50\n",
       kSpeed + Words{"--step-pattern", "^(\\d+)", "--warmup", "1"}, "throughput",
       9 / (2 / 100.0 + 7 / 50.0)},
      {"an automatic warm-up is short in steps, however few the records are",
       "100 tps: 25\n200 tps: 25\n300 tps: 25\n400 tps: 100\n500 tps: 100\n600 tps: 100\n"
       "700 tps: 100\n800 tps: 100\n",
       kSpeed + Words{"--step-pattern", "^(\\d+)"}, "throughput", 7 / (2 / 25.0 + 5 / 100.0)},
      {"it is also short where the records have no step numbers",
       lines_of("tps", {25, 25, 25, 100, 100, 100, 100, 100}), kSpeed, "throughput",
       6 / (1 / 25.0 + 5 / 100.0)},
      {"a rate is known by its unit",
       kStalling,
       {"--metric", "img=tps: (\\S+)", "--metric", "img.unit=images/s"},
       "img",
       400 / 7.0},
      {"or by its name",
       kStalling,
       {"--metric", "tokens_per_sec=tps: (\\S+)"},
       "tokens_per_sec",
       400 / 7.0},
  };
  for (const Row& row : rows) {
    const Value run = parse_log(row.log, Words{"--plugin", "command"} + row.options);
    EXPECT_NEAR(run["metrics"][std::string("sustained_") + row.name]["value"].number(),
                row.sustained, 1e-9)
        << row.why;
  }
}

TEST_F(DefaultVerdicts, SustainedSpeedSharesTheMarginAndSwitchOfItsGate) {
  sweep("a", {kSteady + "loss: 2\n"}, kSpeed + kLoss);
  sweep("b", {kStalling + "loss: 2\n"}, kSpeed + kLoss);
  const Value metrics = metrics_in(json_of({"compare", "a", "b"}, 1));
  EXPECT_EQ(metrics["throughput"]["verdict"], "same");
  EXPECT_EQ(metrics["sustained_throughput"]["verdict"], "worse");
  EXPECT_EQ(compare({"a", "b", "--margin", "throughput=50%"}), 0);
  EXPECT_EQ(compare({"a", "b", "--margin", "throughput=off"}), 0);
  EXPECT_EQ(compare({"a", "b", "--margin", "sustained_throughput=50%"}), 0);
  EXPECT_THAT(refusal({"compare", "a", "b", "--margin", "sustained_throughput=off"}),
              HasSubstr("judged by the gate of 'throughput'"));
  EXPECT_EQ(compare({"b", "b"}), 0);
}

TEST_F(DefaultVerdicts, OnlyTheStartOfARunIsItsWarmUp) {
  struct Row {
    const char* why;
    double (*rate)(int step);
    int code;
  };
  const std::vector<Row> rows{
      {"compilation", [](int step) { return step <= 3 ? 2.0 : 100; }, 0},
      {"a second compilation", [](int step) { return step == 1 || step == 3 ? 2.0 : 100; }, 0},
      {"rates of 0 before a step is timed", [](int step) { return step <= 2 ? 0.0 : 100; }, 0},
      {"a slow stretch", [](int step) { return step > 20 && step < 45 ? 20.0 : 100; }, 1},
      {"early stalls", [](int step) { return step <= 45 && step % 5 == 0 ? 5.0 : 100; }, 1},
      {"a slow first part", [](int step) { return step <= 40 ? 20.0 : 100; }, 1},
      {"stalls that round to 0", [](int step) { return step % 10 == 0 ? 0.0 : 100; }, 1},
  };
  sweep("a", {kSteady});
  for (const Row& row : rows) {
    std::vector<double> rates;
    for (int step = 1; step <= 100; ++step) rates.push_back(row.rate(step));
    sweep("b", {lines_of("tps", rates)});
    EXPECT_EQ(compare({"a", "b"}), row.code) << row.why;
  }
}

TEST_F(DefaultVerdicts, ANameGivesADirectionOnlyWhereItIsClear) {
  for (const auto& [name, better] :
       {std::pair("sec_per_step", Value("lower")), std::pair("val_loss", Value("lower")),
        std::pair("tokens_per_step", Value()), std::pair("accuracy", Value())}) {
    const Value run =
        parse_log("x 1\n", {"--plugin=command", fmt::format("--metric={}=x (\\S+)", name)});
    EXPECT_EQ(run["metrics"][name]["better"], better) << name;
  }
}

TEST_F(DefaultVerdicts, ATrainingLossIsKnownByWholeWords) {
  const auto status_of = [&](const std::string& name, const std::string& log) {
    return parse_log(log + "done\n",
                     kSpeed + Words{"--plugin=command", "--done-pattern=done",
                                    "--metric=" + name + "=loss: (\\S+)"})["status"];
  };
  const std::string zeros = "tps: 9 loss: 0\ntps: 9 loss: 0\ntps: 9 loss: 0\n";
  EXPECT_EQ(status_of("retrieval_loss", zeros), "failed");
  EXPECT_EQ(status_of("val_loss", zeros), "ok");
  std::string generates = "tps: 9 loss: 3\ntps: 9 loss: 2\ntps: 9 loss: 1\n";
  for (int i = 0; i < 5; ++i) generates += "generate a sample, tps: 9\n";
  EXPECT_EQ(status_of("loss", generates), "ok");
}

TEST_F(DefaultVerdicts, ABaselineHoldsItsRunsInOneUnit) {
  const Words flags{"--metric", "step_time=t: (\\S+)"};
  sweep("a", {"t: 995ms\n", "t: 1.00s\n", "t: 998ms\n"}, flags);
  sweep("b", {"t: 1.15s\n", "t: 1140ms\n", "t: 1.15s\n"}, flags);
  write("a.json", runbench({"baseline", "a"}).out);
  EXPECT_THAT(texts(metrics_in(read_json("a.json"))["step_time"]["runs"]),
              ElementsAre("995", "1000", "998"));
  EXPECT_EQ(compare({"a.json", "b"}), 1);
}

TEST_F(DefaultVerdicts, AnEditedMeanInABaselineMovesTheSustainedSpeedToo) {
  sweep("a", {kSteady});
  sweep("b", {lines_of("tps", {80, 80, 80, 80, 80, 80, 80, 80})});
  Value baseline = runbench({"baseline", "a"}).json();
  EXPECT_TRUE(fits_schema("baseline", formats::to_json(baseline)));
  baseline.edit("cases").edit_list().front().edit("metrics").edit("throughput").set("value", 80);
  write("edited.json", formats::to_json(baseline));
  EXPECT_EQ(metrics_in(json_of({"compare", "edited.json", "b"}))["sustained_throughput"]["verdict"],
            "same");
}

TEST_F(DefaultVerdicts, AUsersOwnNameForASpeedIsJudgedToo) {
  const Words flags = Words{"--metric", "tps=tps: (\\S+)"} + kLoss;
  sweep("a", {"tps: 100 loss: 2\n"}, flags);
  sweep("b", {"tps: 50 loss: 2\n"}, flags);
  EXPECT_EQ(compare({"a", "b"}), 1);
  EXPECT_EQ(compare({"b", "a"}), 0);
}

TEST_F(DefaultVerdicts, AGateThatTheUserSetNeedsBothSides) {
  const Words optional_memory = kSpeed + Words{"--metric", "peak_memory=mem: (\\S+)", "--metric",
                                               "peak_memory.required=false"};
  sweep("without", {"tps: 100\n"}, optional_memory);
  sweep("with", {"tps: 100 mem: 9\n"}, optional_memory);
  write("without.json", runbench({"baseline", "without"}).out);
  const Words gate{"--margin", "peak_memory=2%"};
  for (const char* base : {"without", "without.json"}) {
    EXPECT_EQ(compare({base, "without"}), 0) << "nobody asked for memory";
    EXPECT_EQ(compare(Words{base, "without"} + gate), 3);
    EXPECT_EQ(compare(Words{base, "with"} + gate), 3);
  }
  EXPECT_EQ(compare(Words{"with", "with"} + gate), 0);

  write("suite.yaml", R"(
plugin: command
options:
  command: [echo, "tps: 100"]
  metrics: {throughput: 'tps: (\S+)', peak_memory: {pattern: 'mem: (\S+)', required: false}}
gates: {peak_memory: 2%}
)");
  ASSERT_EQ(runbench({"suite.yaml", "--out", "gated"}).code, 0);
  EXPECT_EQ(compare({"without.json", "gated"}), 3);
  EXPECT_THAT(runbench({"compare", "gated", "gated"}).out,
              AllOf(HasSubstr("neither side has a value"), HasSubstr("peak_memory=off")));
}

TEST_F(DefaultVerdicts, APromisedSpeedMustBeJudgedUnlessItsGateIsOff) {
  const Words flags = kSpeed + kLoss + Words{"--metric", "throughput.required=false"};
  sweep("without", {"loss: 2\n"}, flags);
  sweep("with", {"tps: 100 loss: 2\n"}, flags);
  write("without.json", runbench({"baseline", "without"}).out);
  for (const char* base : {"without", "without.json"}) {
    EXPECT_EQ(compare({base, "with"}), 3) << base;
    EXPECT_EQ(compare({base, "without"}), 3) << base;
    EXPECT_EQ(compare({base, "with", "--margin", "throughput=off"}), 0) << base;
  }
  sweep("loss-only", {"loss: 2\n"}, kLoss);
  EXPECT_EQ(compare({"loss-only", "loss-only"}), 0) << "no speed was promised";
}

TEST_F(DefaultVerdicts, ABaseThatFailedEverywhereJudgesNothing) {
  sweep("new", {kSteady});
  EXPECT_EQ(runbench(job("exit 1")).code, 3);
  EXPECT_THAT(column(json_of({"compare", "out", "new"}, 3)["cases"], "verdict"),
              ElementsAre("recovered"));
}

TEST_F(DefaultVerdicts, OnlyTheLastOfTwoAppendedRunsCounts) {
  const Words options =
      kSpeed + Words{"--plugin=command", "--step-pattern=^(\\d+)", "--done-pattern=done"};
  const std::string first = "1 tps: 100\n2 tps: 100\n3 tps: 100\ndone\n";
  const std::string second = "1 tps: 50\n2 tps: 50\n";
  EXPECT_EQ(parse_log(first + second + "done\n", options)["metrics"]["throughput"]["value"], 50);
  EXPECT_EQ(parse_log(first + second, options)["status"], "incomplete");
}

TEST_F(DefaultVerdicts, AnotherSpeedThatBothSidesHaveStandsIn) {
  const Words flags =
      kSpeed + Words{"--metric", "throughput.required=false", "--metric", "step_time=t: (\\S+)",
                     "--metric", "step_time.summary=last"};
  sweep("a", {"t: 10\n"}, flags);
  sweep("b", {"t: 15\n"}, flags);
  write("a.json", runbench({"baseline", "a"}).out);
  EXPECT_EQ(compare({"a.json", "a"}), 0);
  EXPECT_EQ(compare({"a.json", "b"}), 1);
}

TEST_F(DefaultVerdicts, EveryFormatOfAPassListsWhatItJudged) {
  sweep("a", {kSteady});
  for (const char* format : {"terminal", "markdown", "html", "junit", "json", "csv", "series"}) {
    const Finished pass = runbench({"compare", "a", "a", "--margin", "7%", "--format", format});
    EXPECT_EQ(pass.code, 0);
    EXPECT_THAT(pass.out + pass.err, ::testing::ContainsRegex("sustained.?_throughput")) << format;
    EXPECT_THAT(pass.out + pass.err, ::testing::ContainsRegex("7%|0\\.07")) << format;
  }
  for (const char* format : {"csv", "github-bigger"}) {
    const Finished pass = runbench(job("cat a-0.txt", {"--baseline", "a", "--format", format}));
    EXPECT_THAT(pass.err, HasSubstr("throughput (margin 2%)")) << format;
  }
}

TEST_F(DefaultVerdicts, FiguresOfDifferentSummariesAreNeverCompared) {
  const std::string log = lines_of("loss", {5, 4, 3, 2, 1});
  sweep("default", {log}, kLoss);
  sweep("mean", {log}, kLoss + Words{"--metric", "loss.summary=mean"});
  const Value figure = metrics_in(json_of({"report", "default"}))["loss"];
  EXPECT_EQ(figure["value"], 1);
  EXPECT_EQ(figure["summary"], "last");
  EXPECT_THAT(metrics_in(json_of({"compare", "mean", "default"}, 3))["loss"]["note"].text(),
              HasSubstr("the summaries differ: mean and last"));
}

TEST_F(DefaultVerdicts, AFigureOfRelease01IsComparedWithTheMedian) {
  const Words flags = kLoss + Words{"--metric", "peak_memory=mem: (\\S+)", "--warmup", "0"};
  const std::string memory = lines_of("mem", {10, 10, 30});
  sweep("same", {lines_of("loss", {5, 4, 3, 2, 1}) + memory}, flags);
  sweep("worse", {lines_of("loss", {6, 5, 4, 3, 2}) + memory}, flags);
  write_old_baseline("same", {{"loss", 3}, {"peak_memory", 10}});
  write("same.json", runbench({"baseline", "same"}).out);

  const Value pass = json_of({"compare", "old.json", "same"});
  EXPECT_EQ(metrics_in(pass)["loss"]["new"], 3);
  EXPECT_EQ(metrics_in(pass)["peak_memory"]["new"], 10);
  EXPECT_THAT(texts(pass["warnings"]), Contains(HasSubstr("make a new baseline")));
  EXPECT_EQ(compare({"old.json", "worse"}), 1);
  EXPECT_EQ(metrics_in(json_of({"compare", "same.json", "old.json"}))["loss"]["verdict"], "same");
}

TEST_F(DefaultVerdicts, AHistoryKeepsSummariesApartAndOldSpeedsTogether) {
  sweep("new", {kSteady + lines_of("loss", {5, 4, 3, 2, 1})}, kSpeed + kLoss);
  write_old_baseline("new", {{"loss", 3}});
  Value old = read_json("old.json");
  old.set("provenance", Value());
  write("old.json", formats::to_json(old));
  ASSERT_EQ(runbench({"history", "add", "old.json", "--db", "h.db", "--time", "2020-01-01"}).code,
            0);
  ASSERT_EQ(runbench({"history", "add", "new", "--db", "h.db"}).code, 0);
  const Value shown = runbench({"history", "show", "--db", "h.db", "--format", "json"}).json();
  std::map<std::string, Words> trends;
  for (const Value& trend : shown["cases"].list().front()["trends"].list())
    trends[trend["metric"].text()] = texts(trend["values"]);
  EXPECT_THAT(trends["throughput"], ElementsAre("100", "100"));
  EXPECT_THAT(trends["sustained_throughput"], ElementsAre("100"));
  EXPECT_THAT(trends["loss"], ElementsAre("1"));
}

TEST_F(DefaultVerdicts, OnlyALossAroundZeroMayChangeByALargeRatio) {
  struct Row {
    const char* why;
    std::vector<double> base;
    std::vector<double> candidate;
    int code;
  };
  const std::vector<Row> rows{
      {"a policy loss scatters around 0",
       {0.02, -0.03, -0.01, 0.01},
       {-0.02, 0.01, -0.01, 0.03},
       0},
      {"a policy loss can still diverge", {0.02, -0.03, -0.01, 0.01}, {-0.02, 0.1, 2, 9}, 1},
      {"a model that overfits", {0.1, 0.002, 0.0001, 0}, {0.1, 0.002, 0.0002, 0.0001}, 0},
      {"a small squared error", {4e-5, 3e-5, 2e-5, 1e-5}, {8e-5, 6e-5, 4e-5, 2e-5}, 1},
  };
  for (const Row& row : rows) {
    sweep("a", {lines_of("loss", row.base)}, kLoss);
    sweep("b", {lines_of("loss", row.candidate)}, kLoss);
    write("a.json", runbench({"baseline", "a"}).out);
    EXPECT_EQ(compare({"a", "b"}), row.code) << row.why;
    EXPECT_EQ(compare({"a.json", "b"}), row.code) << row.why;
  }
}

TEST_F(DefaultVerdicts, ALargeRegressionNeverExitsWithZero) {
  struct Row {
    const char* why;
    std::vector<double> base;
    std::vector<double> candidate;
    Words flags;
    int code;
  };
  const std::vector<Row> rows{
      {"one degree of freedom, but ten times the noise", {1000, 1060}, {600}, {}, 1},
      {"large, but within the noise", {1000, 1005, 995}, {200, 210, 900}, {}, 4},
      {"large, but within its margin", {1000, 1005, 995}, {200, 210, 900}, {"--margin", "60%"}, 0},
      {"small and unsure", {1000, 1100, 900}, {900, 1000, 950}, {}, 0},
      {"a large gain that is unsure", {200, 210, 900}, {1000, 1005, 995}, {}, 0},
  };
  for (const Row& row : rows) {
    sweep("a", runs_at(row.base));
    sweep("b", runs_at(row.candidate));
    const Finished judged = runbench(Words{"compare", "a", "b", "--format", "junit"} + row.flags);
    EXPECT_EQ(judged.code, row.code) << row.why;
    EXPECT_EQ(judged.out.find("<failure") != std::string::npos, row.code != 0) << row.why;
  }
}

TEST_F(DefaultVerdicts, AShortHistorySwitchesNoGateOff) {
  int day = 0;
  for (const double rate : {1000, 1040, 970}) {
    sweep("night", runs_at({rate}));
    ASSERT_EQ(runbench({"history", "add", "night", "--db", "h.db", "--time",
                        fmt::format("2026-01-0{}", ++day)})
                  .code,
              0);
  }
  const auto judge = [&](const std::vector<double>& base, const std::vector<double>& candidate) {
    sweep("a", runs_at(base));
    sweep("b", runs_at(candidate));
    return compare({"a", "b", "--history", "h.db"});
  };
  EXPECT_EQ(judge({1000, 1004, 996}, {900, 904, 896}), 1) << "tight repeats decide";
  EXPECT_EQ(judge({1000, 1004, 996}, {965, 969, 961}), 0) << "nights differ by this much";
  EXPECT_EQ(judge({1000}, {830}), 1) << "single runs, far outside the history's noise";
  EXPECT_EQ(judge({1000}, {965}), 0) << "single runs, within that noise";
}

TEST_F(DefaultVerdicts, OnlySoManyUndescribedMetricsGetFigures) {
  std::string log;
  for (int step = 1; step <= 3000; ++step)
    log += fmt::format("step: {0}  loss: 2.5  memory: 9.00GiB(9%)  tps: 100  layer{0}: 1\n", step);
  const Value run = parse_log(log + "Training completed\n");
  EXPECT_EQ(run["metrics"]["throughput"]["value"], 100);
  EXPECT_LT(run["metrics"].map().size(), 1010U);
  EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("the last 2000 of them have no figure")));
}

}  // namespace
}  // namespace runbench::test
