#include <fmt/format.h>

#include <array>

#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

class Histories : public ShellJobs {
 protected:
  /// Writes the results of a night in March, as `results.json` would hold them. Case `a` has that
  /// rate and case `b` 500, both with about 1% of noise.
  std::string night(int day, double rate, const std::string& driver = "550",
                    const std::string& unit = "tokens/s") const {
    constexpr std::array kNoise{1.0, 1.01, 0.99, 1.005, 0.988, 1.012, 0.995};
    const auto case_of = [&](const char* name, double value) {
      const std::string metrics =
          fmt::format(R"({{"throughput": {{"value": {}, "unit": "{}", "better": "higher"}}}})",
                      value * kNoise.at(day % kNoise.size()), unit);
      return fmt::format(
          R"({{"id": "m={0}", "params": {{"m": "{0}"}}, "status": "ok", "metrics": {1},
                              "runs": [{{"status": "ok", "metrics": {1}}}]}})",
          name, metrics);
    };
    std::string file = fmt::format("night{}.json", day);
    write(file,
          fmt::format(R"({{"format": 1, "plugin": "command", "gates": [{{"metric": "throughput"}}],
      "provenance": {{"started": "2026-03-{0:02}T02:00:00Z", "git": {{"commit": "c{0}"}}, "accelerators": {{"driver": "{1}"}}}},
      "cases": [{2}, {3}]}})",
                      day, driver, case_of("a", rate), case_of("b", 500)));
    return file;
  }

  std::string add(const Words& arguments) {
    const Finished finished = runbench(Words{"history", "add", "--db", "h.db"} + arguments);
    EXPECT_EQ(finished.code, 0) << finished.err;
    return finished.err;
  }

  /// Twenty nights, newest first. On the 13th, the driver changes and case `a` loses a tenth.
  void add_march() {
    Words files;
    for (int day = 20; day >= 1; --day)
      files.push_back(day < 13 ? night(day, 1000) : night(day, 900, "580"));
    add(files);
  }

  Value show(const Words& flags = {}) {
    const Finished finished =
        runbench(Words{"history", "show", "--db", "h.db", "--format", "json"} + flags);
    EXPECT_EQ(finished.code, 0) << finished.err;
    return finished.json();
  }

  static Value trend(const Value& history, std::size_t index = 0) {
    return history["cases"].list().at(index)["trends"].list().at(0);
  }

  void sql(const std::string& file, const std::string& script) {
    ASSERT_EQ(
        execute({test_python(), "-c",
                 "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])",
                 file, script})
            .code,
        0);
  }
};

TEST_F(Histories, ShowsAStepWithItsCommitsAndWhatElseChanged) {
  add_march();
  const Finished shown = runbench({"history", "show", "--db", "h.db", "--report", "json=h.json"});
  EXPECT_THAT(shown.out,
              AllOf(HasSubstr("Change on 2026-03-13"), HasSubstr("in commits c12..c13"),
                    HasSubstr("also changed: accelerators.driver: 550 -> 580"), HasSubstr("steady"),
                    ::testing::EndsWith("runbench bisect SUITE c12 c13 --only m=a\n")));
  EXPECT_TRUE(fits_schema("history", read("h.json")));
  const Value history = read_json("h.json");
  const Value points = trend(history)["change_points"];
  ASSERT_THAT(column(points, "after"), ElementsAre("12"));
  EXPECT_EQ(points.list()[0]["verdict"], "worse");
  EXPECT_NEAR(points.list()[0]["change"].number(), -0.1, 0.005);
  EXPECT_THAT(trend(history, 1)["change_points"].list(), IsEmpty());
  EXPECT_NEAR(trend(history, 1)["noise"].number(), 0.009, 0.002);

  EXPECT_THAT(column(show({"--only", "m=b"})["cases"], "id"), ElementsAre("m=b"));
  EXPECT_THAT(trend(show({"--last", "8"}))["change_points"].list(), IsEmpty());
  EXPECT_THAT(trend(show({"--margin", "15%"}))["change_points"].list(), IsEmpty());
}

TEST_F(Histories, AFreshRegressionDoesNotReadAsSteady) {
  add_march();
  add({night(21, 720)});
  EXPECT_THAT(runbench({"history", "show", "--db", "h.db", "--last", "9"}).out,
              HasSubstr("latest is -"));
}

TEST_F(Histories, AddingTwiceChangesNothingEvenFromACopy) {
  json_of(job("echo tps: 5"));
  EXPECT_THAT(add({"out"}), HasSubstr("was added"));
  const std::string bytes = read("h.db");
  fs::copy(path("out"), path("copy"), fs::copy_options::recursive);
  for (const char* same : {"out", "copy", "out/results.json"})
    EXPECT_THAT(add({same}), HasSubstr("is already in"));
  EXPECT_TRUE(read("h.db") == bytes);

  json_of(job("echo tps: 5"));
  EXPECT_THAT(add({"out"}), HasSubstr("was added")) << "another run, maybe of the same second";
  EXPECT_THAT(add({"out", "--commit", "abc", "--time", "2001-03-01T04:00+02:00"}),
              HasSubstr("was updated"));
  const Value entries = show()["entries"];
  EXPECT_THAT(column(entries, "commit"), ElementsAre("abc", ""));
  EXPECT_EQ(entries.list()[0]["time"], "2001-03-01T02:00:00Z");
}

TEST_F(Histories, AResumedSweepReplacesItsEntry) {
  json_of(job("echo tps: $1; [ $1 = 1 ] || [ -e fixed ]", {"--matrix", "n=1,2"}, {"{n}"}), 3);
  add({"out"});
  fs::copy(path("out"), path("early"), fs::copy_options::recursive);
  const Value failed = show()["cases"].list().at(1);
  EXPECT_THAT(texts(failed["failures"]), ElementsAre("0"));
  EXPECT_THAT(failed["trends"].list(), IsEmpty()) << "a failed run's figures stay out";

  write("fixed", "");
  json_of({"resume", "out", "--retry-failed"});
  EXPECT_THAT(add({"out"}), HasSubstr("was updated"));
  EXPECT_THAT(add({"early"}), HasSubstr("is already in"));
  EXPECT_EQ(show()["entries"].list().size(), 1);
  EXPECT_THAT(texts(trend(show(), 1)["values"]), ElementsAre("2"));
}

TEST_F(Histories, LoneLogsAreOneCase) {
  write("a.log", "tps: 5\n");
  write("b.log", "tps: 6\n");
  add({"a.log", "b.log", "a.log", "--plugin", "command", "--metric", "throughput=tps: (\\S+)"});
  EXPECT_THAT(texts(trend(show())["values"]), ElementsAre("5", "6"));
}

TEST_F(Histories, WritersMayRaceEvenToCreateIt) {
  for (int day = 1; day <= 6; ++day) night(day, 1000);
  const Finished race = execute({"sh", "-c", R"(for n in 1 2 3 4 5 6 1 2 3 4 5 6; do
    { "$0" history add --db new/h.db night$n.json || echo failed; } & done; wait)",
                                 build_path("bin/runbench")});
  EXPECT_EQ(race.out, "") << race.err;
  EXPECT_THAT(column(show({"--db", "new/h.db"})["entries"], "commit"),
              ElementsAre("c1", "c2", "c3", "c4", "c5", "c6"));
}

TEST_F(Histories, ValuesInAnotherUnitAreKeptApart) {
  add({night(1, 1000), night(2, 1000), night(3, 1, "550", "ktokens/s")});
  EXPECT_THAT(texts(trend(show())["entries"]), ElementsAre("2"));
  EXPECT_THAT(texts(show()["warnings"]), ElementsAre(HasSubstr("changed its unit")));
}

TEST_F(Histories, ACommandsSpeedsAreKeptApartByTheirWarmup) {
  add({night(1, 1000, "550", ""), "--time", "2020-01-01"});  // It has no summary, like 0.1's.
  const auto length_after = [&](const Words& flags) {
    json_of(job("for n in 1 2 3 4 5 6; do echo tps: 5; done", Words{"--matrix", "m=a"} + flags,
                {"{m}"}));
    add({"out"});
    return trend(show())["values"].list().size();
  };
  EXPECT_EQ(length_after({"--warmup", "2"}), 2) << "release 0.1 may have had any warm-up";
  EXPECT_EQ(length_after({"--warmup", "2"}), 3);
  EXPECT_EQ(length_after({"--warmup", "0"}), 2);
  EXPECT_EQ(length_after({}), 2);
  EXPECT_EQ(length_after({"--metric", "throughput.warmup=2"}), 4);
}

TEST_F(Histories, GivesASingleRunAnInterval) {
  add_march();
  const auto judged = [&](const std::string& candidate, const Words& flags, int code) {
    return json_of(Words{"compare", "night14.json", candidate} + flags, code)["cases"].list().at(
        0)["metrics"]["throughput"];
  };
  const Words with{"--history", "h.db"};
  EXPECT_TRUE(judged(night(21, 877), {}, 1)["interval"].is_null());
  const Value uncertain = judged(night(21, 877), with, 0);
  EXPECT_EQ(uncertain["verdict"], "unsure");
  EXPECT_NEAR(uncertain["noise"].number(), 0.009, 0.002) << "the step is no noise";

  const Value slow = judged(night(21, 810), with, 1);
  EXPECT_LT(slow["interval"].list().at(1).number(), -0.05);
  add({"night21.json"});
  EXPECT_EQ(judged("night21.json", with, 1), slow) << "its own entry does not count";
}

TEST_F(Histories, TooShortAHistoryGivesNoNoiseAndSaysSo) {
  add({night(1, 1000), night(2, 1000)});
  EXPECT_THAT(texts(json_of({"compare", "night1.json", night(3, 1010), "--history", "h.db",
                             "--margin", "5%"})["warnings"]),
              Contains(HasSubstr("2 cases: the history has fewer than 3")));
}

TEST_F(Histories, RefusesWhatItCannotKeepAndHarmsNoFile) {
  add({night(1, 1000)});
  const std::string notes(2000, 'x');
  write("notes.txt", notes);
  write("cut.db", read("h.db").substr(0, 5000));
  write("tft.json", formats::replaced(read(night(2, 1)), "command", "tft"));
  fs::copy(path("h.db"), path("newer.db"));
  sql("newer.db", "PRAGMA user_version = 2");
  sql("other.db", "CREATE TABLE mine (x)");
  const std::vector<std::pair<Words, std::string>> rows{
      {{"add", "night2.json", "--db", "notes.txt"}, "not a database"},
      {{"add", "night2.json", "--db", "other.db"}, "not a history"},
      {{"add", "night2.json", "--db", "newer.db"}, "upgrade runbench"},
      {{"add", "night2.json", "--db", "."}, "cannot open the history"},
      {{"add", "night2.json", "--db", "h.db", "--time", "2026-02-30"}, "is not a time"},
      {{"add", "tft.json", "--db", "h.db"}, "a history for each suite"},
      {{"add", "night2.json", "tft.json", "--db", "h.db"}, "tft.json: error: the first path"},
      {{"add", "night2.json", "absent.json", "--db", "h.db"}, "absent.json"},
      {{"add", "night2.json", "absent.json", "--db", "absent.db"}, "absent.json"},
      {{"add", "night1.json", "night2.json", "--db", "notes.txt"}, "runbench: error: cannot use"},
      {{"add", "night2.json"}, "--db FILE"},
      {{"show", "--db", "cut.db"}, "malformed"},
      {{"show", "--db", "absent.db"}, "does not exist"},
      {{"show", "--db", "h.db", "--margin", "thoughput=1%"}, "did you mean 'throughput'?"},
      {{"show", "--db", "h.db", "-o", "h.db"}, "would replace the input 'h.db'"},
      {{"list"}, "'accept', 'add' or 'show'"},
  };
  for (const auto& [words, message] : rows)
    EXPECT_THAT(refusal(Words{"history"} + words), HasSubstr(message));
  EXPECT_THAT(refusal({"compare", "night1.json", "night2.json", "--history", "absent.db"}),
              HasSubstr("does not exist"));
  EXPECT_EQ(read("notes.txt"), notes);
  EXPECT_FALSE(fs::exists(path("absent.db")));
  EXPECT_EQ(show()["entries"].list().size(), 1);
}

}  // namespace
}  // namespace runbench::test
