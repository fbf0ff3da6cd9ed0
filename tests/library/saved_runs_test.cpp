// Parsers that read whole files and directories, the choice between parsers, and timestamps.
#include <fstream>

#include "runbench/plugin/plugin.hpp"
#include "runbench/plugin_rules.hpp"
#include "runbench/runbench.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

/// Reads a file `NAME.events`, or a directory that holds `all.events`. A row gives a run's name, a
/// step, a time and a loss. A time of -1 is unknown, and the step -1 ends the run.
class EventsParser : public LogParser {
 public:
  std::optional<SavedRuns> find_runs(const std::string& path) const override {
    const fs::path file = fs::is_directory(path) ? path + "/all.events" : path;
    if (file.extension() != ".events" || !fs::exists(file)) return std::nullopt;
    SavedRuns found;
    for (const Row& row : rows_in(file)) {
      if (found.runs.empty() || found.runs.back().id != row.run)
        found.runs.push_back({.path = file, .id = row.run});
    }
    return found;
  }

  Value read_run(const SavedRun& run, Samples& out) override {
    for (const Row& row : rows_in(run.path)) {
      if (row.run != run.id) continue;
      const auto time = row.time < 0 ? std::nullopt : std::optional(row.time);
      if (row.step >= 0) out.add("loss", {row.loss}, {.step = row.step, .time = time});
      if (row.step < 0) out.complete();
    }
    return Value::Map{{"name", run.id}};
  }

 private:
  struct Row {
    std::string run;
    std::int64_t step = 0;
    double time = 0;
    double loss = 0;
  };

  static std::vector<Row> rows_in(const fs::path& path) {
    std::vector<Row> rows;
    std::ifstream file(path);
    for (Row row; file >> row.run >> row.step >> row.time >> row.loss;) rows.push_back(row);
    return rows;
  }
};

/// Recognises the lines that start with its letter.
template <char kLetter>
class LetterParser final : public LogParser {
 public:
  bool detect(std::string_view line) const override { return line.starts_with(kLetter); }
  void parse(std::string_view /*line*/, Samples& out) override { out.add("lines", {1}); }
};

class SavedRunsTest : public Workspace, public Observer {
 protected:
  template <class Parser = EventsParser>
  void add_events_plugin(Description description = {}) {
    description.name = "events";
    registry.add(make_plugin<Parser>(std::move(description)));
  }

  Results parse_text(const std::string& name, const std::string& text) {
    return parse({write(name, text)}, Suite(), registry, KeptSeries::all);
  }

  Registry registry;
};

TEST_F(SavedRunsTest, EachRunOfAFileOrDirectoryIsACaseThatTheCoreJudges) {
  add_events_plugin();
  const fs::path file = write("store/all.events",
                              "good 1 -1 3\ngood 2 -1 2\ngood -1 0 0\n"
                              "killed 1 -1 3\n"
                              "zero 1 -1 3\nzero 2 -1 0\nzero 3 -1 0\nzero 4 -1 0\nzero -1 0 0\n");
  for (const fs::path& source : {file, path("store")}) {
    const Results results = parse({source}, Suite(), registry);
    EXPECT_EQ(results.plugin, "events");
    ASSERT_EQ(results.cases.size(), 3);
    EXPECT_EQ(results.cases[0].params["run"], "good");
    EXPECT_EQ(results.cases[0].settings["name"], "good");
    EXPECT_EQ(results.cases[0].status, Status::ok);
    EXPECT_EQ(value_of(results.cases[0].metrics, "loss"), 2);
    EXPECT_EQ(results.cases[1].status, Status::incomplete);
    EXPECT_EQ(results.cases[2].runs[0].failure.value().kind, FailureKind::diverged);
  }
}

TEST_F(SavedRunsTest, ALongRunArrivesWholeInSeveralBatches) {
  add_events_plugin();
  std::string rows;
  for (int step = 1; step <= 10'000; ++step)
    rows += "a " + std::to_string(step) + ' ' + std::to_string(2 * step) + " 3\n";
  const RunResult run = parse_text("a.events", rows).cases.at(0).runs.at(0);
  EXPECT_EQ(run.steps, 10'000);
  EXPECT_EQ(run.curves.at("step_time").values, std::vector<double>(9'999, 2000));
}

TEST_F(SavedRunsTest, AParserThatThrowsFailsOnlyThatRun) {
  struct Parser final : EventsParser {
    Value read_run(const SavedRun& run, Samples& out) override {
      if (run.id == "a") throw Error("the checksum is wrong");
      return EventsParser::read_run(run, out);
    }
  };
  add_events_plugin<Parser>();
  const Results results = parse_text("x.events", "a 1 -1 3\nb 1 -1 3\nb -1 0 0\n");
  EXPECT_EQ(results.cases.at(0).runs[0].failure.value().message, "the checksum is wrong");
  EXPECT_EQ(results.cases.at(1).status, Status::ok);
}

TEST_F(SavedRunsTest, ALaunchedJobsOwnFilesReachTheParserAsAWhole) {
  struct Job final : Launcher {
    Plan plan(const Case& /*point*/, const Context& /*context*/) override {
      return {.commands = {{.argv = {"true"}}},
              .files = {{"tracker/all.events", "a 1 10 3\na 2 12 2\n"}},
              .reading = {.logs = {"tracker"}}};
    }
  };
  registry.add(make_plugin<Job, EventsParser>({.name = "events"}));
  const Suite suite(
      Value::Map{{"plugin", "events"}, {"telemetry", false}, {"out", path("out").string()}});
  const Figures figures = run(suite, registry, *this).cases.at(0).metrics;
  EXPECT_EQ(value_of(figures, "loss"), 2);
  EXPECT_EQ(value_of(figures, "step_time"), 2000);
}

TEST_F(SavedRunsTest, TimestampsGiveTheTimeOfEachStep) {
  struct Row {
    std::string why, rows;
    std::vector<double> milliseconds;
  };
  const Row rows[] = {
      {"every step", "a 1 10 3\na 2 10.5 3\na 3 12 3\n", {500, 1500}},
      {"every tenth step", "a 10 10 3\na 20 15 3\n", {500}},
      {"a date keeps its microseconds", "a 1 1750000000.1 3\na 2 1750000000.100125 3\n", {0.125}},
      {"the first rank counts", "a 1 10 3\na 1 10.4 3\na 2 11 3\na 2 11.2 3\n", {1000}},
      {"whole seconds are shared", "a 1 10 3\na 2 10 3\na 3 11 3\n", {500, 500}},
      {"a record has no time", "a 1 10 3\na 2 -1 3\na 3 14 3\n", {2000, 2000}},
      {"the clock is set back", "a 1 50 3\na 2 10 3\na 3 11 3\n", {1000}},
      {"a restart is no step",
       "a 1 1 3\na 2 2 3\na 1 90 3\na 2 91 3\na 3 92 3\na 4 93 3\n",
       {1000, 1000}},
      {"no times", "a 1 -1 3\na 2 -1 3\n", {}},
  };
  add_events_plugin();
  for (const Row& row : rows) {
    RunResult run = parse_text("a.events", row.rows).cases.at(0).runs.at(0);
    EXPECT_EQ(run.curves["step_time"].values, row.milliseconds) << row.why;
  }
}

TEST_F(SavedRunsTest, TimestampsGiveASustainedSpeed) {
  add_events_plugin({.metrics = {{.name = "step_time", .warmup = 1}}});
  const Figures figures = parse_text("a.events", "a 1 0 3\na 2 9 3\na 3 10 3\na 4 11 3\na 5 18 3\n")
                              .cases.at(0)
                              .runs.at(0)
                              .metrics;
  EXPECT_EQ(value_of(figures, "step_time"), 1000);
  EXPECT_EQ(value_of(figures, "sustained_step_time"), 3000);
  EXPECT_EQ(figures.at("step_time").unit, "ms");
}

TEST_F(SavedRunsTest, TheTrainersOwnStepTimeWinsOverTimestamps) {
  struct Parser final : EventsParser {
    void finish(Samples& out) override { out.add("step_time", {7}); }
  };
  add_events_plugin<Parser>();
  const Results results = parse_text("a.events", "a 1 0 3\na 2 1 3\n");
  EXPECT_EQ(value_of(results.cases.at(0).runs.at(0).metrics, "step_time"), 7);
}

TEST_F(SavedRunsTest, ALowerPriorityNeverWins) {
  registry.add(make_plugin<LetterParser<'G'>>({.name = "general", .priority = Priority::low}));
  registry.add(make_plugin<LetterParser<'A'>>({.name = "format-a"}));
  registry.add(make_plugin<LetterParser<'B'>>({.name = "format-b"}));
  registry.add(make_plugin<LetterParser<'T'>>({.name = "trainer", .priority = Priority::high}));
  add_events_plugin();
  std::string long_start;
  while (long_start.size() < 2'000'000) long_start += 'G' + std::string(500, '.') + '\n';
  struct Row {
    std::string why, file, text, plugin;
  };
  const Row rows[] = {
      {"only the general parser matches", "log", "G\n", "general"},
      {"one specific line is enough", "log", "G\nG\nG\nA\n", "format-a"},
      {"the specific line comes late", "log", long_start + "A\n", "format-a"},
      {"most lines win within a priority", "log", "A\nB\nB\n", "format-b"},
      {"a trainer outranks its format", "log", "A\nA\nT\n", "trainer"},
      {"a whole file outranks lines", "x.events", "A 1 -1 3\n", "events"},
      {"but not those of a higher priority", "x.events", "T 1 -1 3\n", "trainer"},
  };
  for (const Row& row : rows)
    EXPECT_EQ(parse_text(row.file, row.text).plugin, row.plugin) << row.why;
}

class RunRules : public SavedRunsTest {
 protected:
  template <class Parser>
  Words broken_rules() {
    Registry fresh;
    fresh.add(make_plugin<Parser>({.name = "events"}));
    write("store/all.events", "a 1 10 3\na 2 11 2\na -1 0 0\nb 1 10 3\n");
    const Suite suite(Value::Map{{"plugin", "events"}});
    Words broken;
    for (const PluginRule& rule : plugin_rules(suite, {path("store")}, fresh)) {
      try {
        rule.check();
      } catch (const Error&) {
        broken.push_back(rule.name);
      }
    }
    return broken;
  }
};

TEST_F(RunRules, ASoundParserBreaksNone) { EXPECT_THAT(broken_rules<EventsParser>(), IsEmpty()); }

TEST_F(RunRules, AParserMustDeclineOtherPaths) {
  struct Parser final : EventsParser {
    std::optional<SavedRuns> find_runs(const std::string& path) const override {
      return EventsParser::find_runs(path).value_or(SavedRuns());
    }
  };
  EXPECT_THAT(broken_rules<Parser>(), ElementsAre("detects only its own format"));
}

TEST_F(RunRules, AParserMustGiveSamples) {
  struct Parser final : EventsParser {
    Value read_run(const SavedRun& /*run*/, Samples& /*out*/) override { return {}; }
  };
  EXPECT_THAT(broken_rules<Parser>(), ElementsAre("reads the saved runs"));
}

TEST_F(RunRules, AParserMustReadARunTheSameTwice) {
  struct Parser final : EventsParser {
    Value read_run(const SavedRun& run, Samples& out) override {
      static double calls = 0;
      out.add("calls", {++calls});
      return EventsParser::read_run(run, out);
    }
  };
  EXPECT_THAT(broken_rules<Parser>(), ElementsAre("reads the saved runs"));
}

TEST_F(RunRules, AParserMustSurviveTruncatedFiles) {
  struct Parser final : EventsParser {
    Value read_run(const SavedRun& run, Samples& out) override {
      if (fs::file_size(run.path) < 20) throw std::out_of_range("the header is too short");
      return EventsParser::read_run(run, out);
    }
  };
  EXPECT_THAT(broken_rules<Parser>(), ElementsAre("survives truncated files"));
}

}  // namespace
}  // namespace runbench::test
