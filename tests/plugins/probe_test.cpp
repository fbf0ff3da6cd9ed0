// How the probe's records become figures. tests/stacks runs the probe itself with real PyTorch.
#include <fmt/format.h>

#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

constexpr const char* kEnd = "{\"end\": true}\n";

std::string header(int rank = 0, bool is_worker = false) {
  return fmt::format("{{\"runbench_probe\": 1, \"rank\": {}, \"worker\": {}}}\n", rank, is_worker);
}

/// Returns 21 steps, of which the first has no time. `fields` gives the rest of each other record.
std::string steps(const std::function<std::string(int)>& fields) {
  std::string text = "{\"step\": 1}\n";
  for (int step = 2; step <= 21; ++step)
    text += fmt::format("{{\"step\": {}, {}}}\n", step, fields(step));
  return text;
}

std::string steady(const std::string& fields = R"("time": 100, "wait": 10, "samples": 8)") {
  return steps([&](int) { return fields; });
}

/// Returns the device's records for the timed steps of `steps`.
std::string device_times(int milliseconds) {
  std::string text;
  for (int step = 2; step <= 21; ++step)
    text += fmt::format("{{\"time_of_step\": {}, \"device_time\": {}}}\n", step, milliseconds);
  return text;
}

class ProbeRecords : public Workspace {
 protected:
  /// Each text is the file of one process.
  Value read_folder(const Words& files, int code = 0) {
    for (std::size_t i = 0; i < files.size(); ++i)
      write(fmt::format("runbench-probe/{}.jsonl", i), files[i]);
    return json_of({"parse", "runbench-probe"}, code)["cases"].list().at(0)["runs"].list().at(0);
  }
};

struct FigureRow {
  const char* why;
  Words files;
  std::map<std::string, Value> figures;
};

const std::vector<FigureRow>& figure_rows() {
  const auto one = [](const std::string& text) { return Words{header() + text + kEnd}; };
  const auto slow_at = [&](std::function<bool(int)> is_slow, const std::string& more) {
    return one(steps([&](int n) { return is_slow(n) ? "\"time\": 300" + more : "\"time\": 100"; }));
  };
  const auto every_fifth = [](int step) { return step % 5 == 0; };
  static const std::vector<FigureRow> rows{
      {"SteadySteps",
       one(steady() + "{\"peak_bytes\": 2147483648}\n"),
       {{"step_time", 100}, {"throughput", 80}, {"data_wait", 10}, {"peak_memory", 2}}},
      {"WhatWasNotSeenIsAbsentAndNotZero",
       one(steady("\"time\": 100")),
       {{"step_time", 100}, {"throughput", {}}, {"data_wait", {}}, {"loss", {}}}},
      {"StallsCountAsElapsedTime",
       slow_at(every_fifth, ""),
       {{"step_time", 100}, {"sustained_step_time", 140}, {"pause_time", 0}}},
      {"SoDoPausesWhichLeaveTheTypicalStepAsItIs",
       one(steps([](int n) {
         return n % 6 == 0 ? R"("time": 700, "samples": 8, "pause": 5)"
                           : R"("time": 100, "samples": 8)";
       })),
       {{"step_time", 100},
        {"throughput", 80},
        {"pause_time", 100},
        {"sustained_step_time", 200},
        {"sustained_throughput", 40},
        {"optimizer_steps", 21}}},
      {"APauseAtTheStartOrTheEndDoesNotRecur",
       slow_at([](int n) { return n == 2 || n == 21; }, ", \"pause\": 5"),
       {{"sustained_step_time", 100}, {"pause_time", 0}}},
      {"ASlowWarmUpDoesNotShortenAPause",
       one(steps([](int n) {
         if (n == 2) return R"("time": 90000)";
         return n == 9 ? R"("time": 1000, "pause": 1)" : R"("time": 100)";
       })),
       {{"sustained_step_time", 150}, {"pause_time", 50}}},
      {"ASignOfAPauseInMostStepsIsPartOfTraining",
       one(steps([](int n) {
         return n % 10 == 0 ? R"("time": 1000, "pause": 5)" : R"("time": 100, "pause": 1)";
       })),
       {{"step_time", 100}, {"pause_time", 100}}},
      {"ABatchThatIsFetchedAheadDoesNotChangeTheRate",
       one(steps([](int n) {
         return fmt::format(R"("time": 100, "samples": {})", n == 9 ? 0 : n == 10 ? 16 : 8);
       })),
       {{"throughput", 80}, {"sustained_throughput", 80}}},
      {"ALoaderThatFewStepsUseGivesNoRate",
       one(steps([](int n) { return n == 9 ? R"("time": 100, "samples": 8)" : "\"time\": 100"; })),
       {{"throughput", {}}}},
      {"RanksAddTheirSamplesAndTheSlowestGivesTheWait",
       {header(1) + steady(R"("time": 100, "wait": 60, "samples": 8)") + kEnd,
        header(0) + steady() + kEnd},
       {{"throughput", 160},
        {"data_wait", 60},
        {"data_wait_rank_0", 10},
        {"step_time_rank_1", 100}}},
      {"OneRanksCheckpointPausesAll",
       {header(0) + steps([](int n) { return n == 9 ? "\"time\": 1000" : "\"time\": 100"; }) + kEnd,
        header(1) + steps([](int n) {
          return n == 9 ? R"("time": 1000, "pause": 4)" : "\"time\": 100";
        }) + kEnd},
       {{"pause_time", 50}}},
      {"TheLossIsTheMeanOverTheRanks",
       {header(0) + steady() + "{\"loss_of_step\": 21, \"loss\": 1}\n" + kEnd,
        header(1) + steady() + "{\"loss_of_step\": 21, \"loss\": 2}\n" + kEnd},
       {{"loss", 1.5}}},
      {"TheDeviceTimeReplacesTheTimeOfAHostThatRunsAhead",
       {header() + steady(R"("time": 0.5, "wait": 0, "samples": 8)") + device_times(100) + kEnd},
       {{"step_time", 100}, {"sustained_step_time", 100}, {"throughput", 80}}},
      {"OtherRanksMayOutliveTheFirst",
       {header(0) + steady() + kEnd, header(1) + steady()},
       {{"step_time", 100}}},
      {"StagesContinueEachOther",
       {header() + steady() + kEnd, header() + steady() + kEnd},
       {{"optimizer_steps", 42}, {"throughput", 80}}},
      {"AStageAfterTheCapIsLeftOut",
       {header() + steady() + kEnd + "{\"max_steps\": 21}\n", header() + steady("\"time\": 900")},
       {{"optimizer_steps", 21}, {"sustained_step_time", 100}}},
  };
  return rows;
}

TEST_F(ProbeRecords, GiveTheseFigures) {
  for (const auto& [why, files, figures] : figure_rows()) {
    SCOPED_TRACE(why);
    fs::remove_all(path("runbench-probe"));
    const Value run = read_folder(files);
    for (const auto& [name, expected] : figures) {
      const Value found = figure(run, name);
      ASSERT_EQ(found.is_null(), expected.is_null()) << name;
      EXPECT_NEAR(found.if_number().value_or(0), expected.if_number().value_or(0), 1e-9) << name;
    }
  }
}

TEST_F(ProbeRecords, ThatShowAFaultDoNotPass) {
  struct Row {
    std::string records;
    const char* ending;
    const char* message;
  };
  const std::string start = header() + steady();
  for (const auto& [records, expected, message] : std::vector<Row>{
           {start, "incomplete", "crashed or was killed"},
           {start + R"({"step": 22, "time": 1)", "incomplete", "crashed or was killed"},
           {start + "{\"diverged\": \"parameters\", \"after_step\": 21}\n" + kEnd, "diverged",
            "hold NaN after step 21"},
           {start + "{\"diverged\": \"loss_scale\"}\n{\"max_steps\": 21}\n", "diverged", "skipped"},
           {start + "{\"loss_of_step\": 3, \"loss\": NaN}\n" + kEnd, "diverged", "at step 3"},
           {start + "{\"step\": 23, \"time\": 1}\n" + kEnd, "no_metrics", "in place of step 22"},
           {start + "{\"step\": 22, \"time\": -1}\n" + kEnd, "no_metrics", "'time'"},
           {start + "{\"loss_of_step\": 22, \"loss\": 1}\n" + kEnd, "no_metrics", "step 22"},
           {start + "{\"time_of_step\": 22, \"device_time\": 1}\n" + kEnd, "no_metrics", "step 22"},
           {start + std::string(5000, 'x') + '\n' + kEnd, "no_metrics", "0.jsonl is damaged"},
           {steady() + kEnd, "no_metrics", "0.jsonl is damaged"},
           {"{\"runbench_probe\": 2}\n", "no_metrics", "newer runbench"},
       }) {
    SCOPED_TRACE(message);
    const Value run = read_folder({records}, 3);
    EXPECT_EQ(ending(run), expected);
    const Value& failure = run["failure"];
    EXPECT_THAT((failure.is_null() ? run["warnings"].list().back() : failure["message"]).text(),
                HasSubstr(message));
  }
}

class ProbedJob : public Workspace {
 protected:
  /// Runs a job whose steps take 100 ms, and that evaluates for 900 ms after each `period` steps.
  Finished run(int period, const Words& flags, const std::string& log = "",
               const std::string& ending = kEnd) {
    const auto fields = [&](int n) {
      return n % period == 0 ? R"("time": 1000, "pause": 1)" : R"("time": 100)";
    };
    write("records", header() + steps(fields) + ending);
    write("log", log);
    return runbench(Words{"run"} + flags +
                    Words{"--", "sh", "-c",
                          "mkdir -p $RUNBENCH_PROBE_DIRECTORY; cat log; "
                          "cp records $RUNBENCH_PROBE_DIRECTORY/0.jsonl"});
  }
};

TEST_F(ProbedJob, ThatEvaluatesMoreOftenIsARegressionWhateverItsOwnTimerSays) {
  std::string timed_log;
  for (int step = 1; step <= 21; ++step)
    timed_log += fmt::format("step {} | loss 2.5 | step_time 100.0 ms\n", step);
  for (const std::string& log : {std::string(), timed_log}) {
    const std::string base = log.empty() ? "silent" : "timed";
    ASSERT_EQ(run(12, {"--out", base}, log).code, 0);
    write("base.json", runbench({"baseline", base}).out);
    EXPECT_EQ(run(12, {"--baseline", "base.json"}, log).code, 0);
    const Finished more_often = run(3, {"--baseline", "base.json"}, log);
    EXPECT_EQ(more_often.code, 1);
    EXPECT_THAT(more_often.out, HasSubstr("The added time is in pauses"));
    EXPECT_EQ(run(3, {"--baseline", "base.json", "--margin", "step_time=300%"}, log).code, 0);
    runbench({"history", "add", base, "--db", base + ".db"});
    const std::string trends = runbench({"history", "show", "--db", base + ".db"}).out;
    EXPECT_EQ(trends.find("sustained_probe_step_time") == std::string::npos, log.empty());
  }
}

TEST_F(ProbedJob, FailsIfItsFinalEvaluationGrowsByMuchOfTheRun) {
  const auto evaluating = [](int milliseconds) {
    return fmt::format("{{\"final_evaluation\": {}}}\n{}", milliseconds, kEnd);
  };
  const struct {
    const char* why;
    int base;
    std::string ending;
    int exit_code;
    Words flags;
  } rows[] = {
      {"it takes three times as long", 2000, evaluating(6000), 1},
      {"it varies a little", 20000, evaluating(26000), 0},
      {"it is short either way", 100, evaluating(900), 0},
      {"the script no longer evaluates", 2000, kEnd, 0},
      {"the run was capped", 2000, "{\"max_steps\": 21}\n", 0, {"--max-steps", "21"}},
      {"the user turned it off",
       2000,
       evaluating(6000),
       0,
       {"--margin", "final_evaluation_time=off"}},
  };
  for (const auto& row : rows) {
    ASSERT_EQ(run(12, {"--out", "base"}, "", evaluating(row.base)).code, 0);
    write("base.json", runbench({"baseline", "base"}).out);
    for (const char* base : {"base", "base.json"}) {
      const Finished judged = run(12, Words{"--baseline", base} + row.flags, "", row.ending);
      EXPECT_EQ(judged.code, row.exit_code) << row.why << '\n' << judged.out << judged.err;
    }
  }
}

TEST_F(ProbedJob, ThatWasCappedBeforeItsPauseIsComparedByItsTypicalStep) {
  ASSERT_EQ(run(12, {"--out", "capped", "--max-steps", "10"}, "", "{\"max_steps\": 10}\n").code, 0);
  const Finished whole = run(12, {"--baseline", "capped"});
  EXPECT_EQ(whole.code, 0);
  EXPECT_THAT(whole.out, HasSubstr("--max-steps differ"));
}

TEST_F(ProbeRecords, OfAWorkerThatItsParentEndedPassInALaunchedRun) {
  write("records", header(0, true) + steady());
  const Value results = json_of({"run", "--", "sh", "-c",
                                 "mkdir -p $RUNBENCH_PROBE_DIRECTORY; cp records "
                                 "$RUNBENCH_PROBE_DIRECTORY/0.jsonl"});
  EXPECT_EQ(figure(results["cases"].list().at(0), "step_time"), 100);
}

}  // namespace
}  // namespace runbench::test
