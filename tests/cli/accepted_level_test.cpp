#include <fmt/format.h>

#include <cmath>

#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

class AcceptedLevel : public ShellJobs {
 protected:
  /// Writes the next night in March, with a case for each time, and returns its file.
  std::string next_night(const std::vector<double>& times, const std::string& unit = "s") {
    ++day_;
    Words cases;
    for (const double time : times) {
      const std::string metrics = fmt::format(
          R"({{"time": {{"value": {}, "unit": "{}", "better": "lower"}}}})", time, unit);
      cases.push_back(fmt::format(
          R"({{"id": "n={0}", "params": {{"n": {0}}}, "status": "{1}", "metrics": {2},
               "runs": [{{"status": "{1}", "metrics": {2}}}]}})",
          cases.size(), time > 0 ? "ok" : "failed", time > 0 ? metrics : "{}"));
    }
    std::string file = fmt::format("{}.json", day_);
    write(file, fmt::format(R"({{"format": 1, "plugin": "command", "gates": [{{"metric": "time"}}],
        "provenance": {{"started": "2026-03-{0:02}", "git": {{"commit": "c{0}"}}}}, "cases": [{1}]}})",
                            day_, formats::join(cases, ",")));
    return file;
  }

  void add(const Words& files) {
    ASSERT_EQ(runbench(Words{"history", "add", "--db", "h.db"} + files).code, 0);
  }

  void add_nights(int count, const std::vector<double>& times) {
    Words files;
    while (std::ssize(files) < count) files.push_back(next_night(times));
    add(files);
  }

  Finished judge(const std::string& file, const Words& flags = {}) {
    return runbench(Words{"compare", "--history", "h.db", file} + flags);
  }

  /// Judges the next night, and then records it.
  int night(const std::vector<double>& times, const std::string& unit = "s") {
    const std::string file = next_night(times, unit);
    const int code = judge(file).code;
    add({file});
    return code;
  }

  std::string accept(const Words& flags = {}) {
    const Finished finished = runbench(Words{"history", "accept", "--db", "h.db"} + flags);
    EXPECT_EQ(finished.code, 0) << finished.err;
    return finished.err;
  }

 private:
  int day_ = 0;
};

TEST_F(AcceptedLevel, ARegressionStaysUntilItIsAccepted) {
  add_nights(4, {100, 100, 100});
  EXPECT_THAT(accept(), HasSubstr("nothing was accepted"));
  EXPECT_EQ(night({122, 110, 100}), 4);
  add_nights(3, {122, 110, 100});

  const std::string bytes = read("h.db");
  const Finished red = judge("8.json", {"--report", "json=red.json"});
  EXPECT_EQ(red.code, 1);
  EXPECT_THAT(red.out, AllOf(HasSubstr("since 2026-03-05 (4 nights), in commits c4..c5"),
                             HasSubstr("runbench bisect SUITE c4 c5 --only n=0")));
  EXPECT_TRUE(fits_schema("comparison", read("red.json")));
  EXPECT_TRUE(read("h.db") == bytes);
  EXPECT_EQ(judge("4.json").code, 0) << "only the entries before a night count";
  EXPECT_EQ(judge("8.json", {"--margin", "30%"}).code, 0);

  EXPECT_THAT(accept({"--only", "n=0"}),
              AllOf(HasSubstr("time of n=0: +22%"), Not(HasSubstr("n=1"))));
  EXPECT_THAT(column(judge("8.json", {"--format", "json"}).json()["cases"], "verdict"),
              ElementsAre("same", "worse", "same"));
  accept();
  EXPECT_EQ(night({122, 110, 100}), 0);
  EXPECT_EQ(night({122, 140, 100}), 4) << "the accepted level is a gate too";
}

TEST_F(AcceptedLevel, AShiftIsOneFindingAndIsAcceptedAsOne) {
  add_nights(5, std::vector(9, 100.0));
  add_nights(3, std::vector(9, 106.0));
  const Finished red = judge("8.json", {"--report", "json=red.json"});
  EXPECT_EQ(red.code, 1);
  EXPECT_THAT(red.out, AllOf(HasSubstr("time moved by +6.0%"), HasSubstr("in 9 of 9 cases"),
                             Not(HasSubstr("Worse ("))));
  EXPECT_TRUE(fits_schema("comparison", read("red.json")));
  accept({"--only", "n=0,1,2,3,4,5,6"});
  EXPECT_EQ(night(std::vector(9, 106.0)), 1) << "two cases were not accepted";
  accept();
  EXPECT_EQ(judge(next_night(std::vector(9, 106.0)), {"--strict"}).code, 0);
}

TEST_F(AcceptedLevel, NothingPassesUnjudged) {
  add_nights(1, {0, 0, 0});
  EXPECT_EQ(judge(next_night({100, 100, 100})).code, 0) << "there is nothing to judge yet";
  add_nights(1, {100, 100, 0});
  EXPECT_EQ(night({100, 100, 0}), 3) << "a failure does not become a known one";
  EXPECT_EQ(night({100, 100, 100}), 0);
  EXPECT_EQ(night({100, 100}), 3) << "a case is missing";
  EXPECT_EQ(night({100, 100}), 0) << "it was reported once";
  EXPECT_EQ(night({130'000, 100'000}, "ms"), 4) << "another unit of time continues the series";
  EXPECT_EQ(night({130'000, 100'000}, "ms"), 4);
  EXPECT_EQ(night({100, 100}, "J"), 3);
  EXPECT_THAT(refusal({"compare", "--history", "typo.db", "1.json"}), HasSubstr("does not exist"));
}

TEST_F(AcceptedLevel, AGateOnEveryStepUsesTheAcceptedCurve) {
  write("suite.yaml", R"(plugin: command
options:
  command: [cat, log]
  metrics: {loss: {pattern: 'loss: (\S+)'}}
gates: {loss: {margin: 0, every_step: true}}
)");
  int day = 0;
  const auto run = [&](const char* middle) {
    write("log", fmt::format("loss: 3.0\nloss: {}\nloss: 1.0\n", middle));
    const std::string out = fmt::format("night{}", ++day);
    json_of({"run", "suite.yaml", "--out", out});
    const int code = day == 1 ? 0 : judge(out).code;
    add({out, "--time", fmt::format("2026-03-0{}", day)});
    return code;
  };
  run("2.0");
  EXPECT_EQ(run("2.0"), 0);
  EXPECT_EQ(run("2.1"), 1);
  EXPECT_EQ(run("2.1"), 1);
  accept();
  EXPECT_EQ(run("2.1"), 0);
  EXPECT_EQ(run("2.0"), 1);
}

TEST_F(AcceptedLevel, AHistoryOfTheFirstReleaseGainsTablesOnlyWhenItIsWritten) {
  ASSERT_EQ(execute({"tar", "xzf", source_path("tests/compatibility/0.1/stored.tar.gz")}).code, 0);
  fs::copy(path("history.db"), path("h.db"));
  const auto shown = [&] {
    return runbench({"history", "show", "--db", "h.db", "--format", "json"}).json();
  };
  const Value before = shown();
  const Finished red = judge("new", {"--format", "json"});
  EXPECT_EQ(red.json()["history_entries"], before["entries"].list().size());
  EXPECT_THAT(column(red.json()["cases"], "verdict"), Contains("worse"));
  EXPECT_TRUE(read("h.db") == read("history.db"));

  EXPECT_THAT(accept(), HasSubstr("accepted throughput"));
  EXPECT_EQ(shown(), before);
  EXPECT_THAT(accept(), HasSubstr("nothing was accepted"));
}

TEST_F(AcceptedLevel, SingleRunsWithNoHistorySayFirstThatTheyAreUnconfirmed) {
  const Finished compared = runbench({"compare", next_night({100}), next_night({110})});
  EXPECT_EQ(compared.code, 1);
  EXPECT_THAT(compared.out,
              ::testing::StartsWith("REGRESSION: 1 worse\nThis result is unconfirmed."));
  EXPECT_THAT(compared.out, HasSubstr("runbench bisect SUITE c1 c2"));
}

TEST_F(AcceptedLevel, ShowFindsAStepBehindTheNoiseThatAllCasesShare) {
  Words files;
  for (int day = 0; day < 24; ++day) {
    std::vector<double> times;
    for (int i = 0; i < 9; ++i)
      times.push_back(100 * std::exp(0.1 * std::sin(day * day) + 0.003 * std::sin(day * (i + 2))));
    times.front() *= day < 12 ? 1 : 1.05;
    files.push_back(next_night(times));
  }
  add(files);
  const Value shown = runbench({"history", "show", "--db", "h.db", "--format", "json"}).json();
  for (const Value& past : shown["cases"].list()) {
    EXPECT_EQ(column(past["trends"].list().at(0)["change_points"], "after"),
              past["id"] == "n=0" ? Words{"12"} : Words());
  }
}

}  // namespace
}  // namespace runbench::test
