#include "cli/repositories.hpp"

namespace runbench::test {
namespace {

class NoisyCompare : public Repositories {
 protected:
  /// One case, whose runs report those speeds in turn.
  Finished sweep(const std::string& out, const Words& speeds, const Words& flags = {}) {
    write("speeds", formats::join(speeds, "\n") + '\n');
    return runbench(job("echo tps: $(head -1 speeds); sed -i 1d speeds",
                        Words{"--out", out, "--repeat", std::to_string(speeds.size())} + flags));
  }

  static Value speed_in(const Value& comparison) {
    return comparison["cases"].list().at(0)["metrics"]["throughput"];
  }
};

TEST_F(NoisyCompare, UnsurePassesUnlessStrict) {
  sweep("old", {"95", "100", "105"});
  EXPECT_EQ(sweep("new", {"90", "95", "100"}, {"--baseline", "old", "--strict"}).code, 4);
  EXPECT_EQ(runbench({"resume", "new"}).code, 4);
  EXPECT_EQ(runbench({"compare", "old", "new", "--strict"}).code, 4);

  const Finished lenient = runbench({"compare", "old", "new", "--format", "json"});
  EXPECT_EQ(lenient.code, 0);
  EXPECT_TRUE(fits_schema("comparison", lenient.out));
  EXPECT_EQ(lenient.json()["verdict"], "unsure");
  const Value speed = speed_in(lenient.json());
  EXPECT_LT(speed["interval"].list().at(0).number(), -0.05);
  EXPECT_GT(speed["interval"].list().at(1).number(), 0);
  EXPECT_GT(speed["runs_to_settle"].number(), 20) << "that is too many to advise";
  EXPECT_THAT(lenient.json()["next"]["command"].text(),
              HasSubstr("runbench run new/suite.json --repeat 5 --baseline"));
}

TEST_F(NoisyCompare, ABaselineCarriesItsNoise) {
  sweep("old", {"95", "100", "105"});
  sweep("new", {"94"});
  runbench({"baseline", "old", "-o", "base.json"});
  const Value from_file = json_of({"compare", "base.json", "new"});
  EXPECT_EQ(speed_in(from_file), speed_in(json_of({"compare", "old", "new"})));
  EXPECT_EQ(speed_in(from_file)["base_runs"], 3);
  EXPECT_THAT(from_file["next"]["command"].text(), HasSubstr("--baseline base.json"));

  write("base.json", formats::replaced(read("base.json"), "\"value\": 100,", "\"value\": 200,"));
  EXPECT_EQ(speed_in(json_of({"compare", "base.json", "new"}, 1))["base"], 200);
}

TEST_F(NoisyCompare, TheNextCommandAsksTheSameQuestion) {
  const Words flags{"--matrix", "size=1,2", "--set"};
  runbench(job("echo tps: $1", flags + Words{"speed=100", "--out", "old"}, {"{speed}", "{size}"}));
  runbench(job("echo tps: $1", flags + Words{"speed=99", "--out", "new"}, {"{speed}", "{size}"}));
  const Value verdict =
      json_of({"compare", "old", "new", "--ignore", "speed", "--strict", "--margin", "0.5%"}, 1);
  EXPECT_EQ(follow(verdict).code, 1);
}

TEST_F(NoisyCompare, TheNextCommandForBareLogsNeedsNoSuite) {
  write("old.log", "tps: 100\ndone\n");
  write("new.log", "tps: 99\ndone\n");
  const Words reading{"compare", "--plugin=command", "--done-pattern=done",
                      R"(--metric=throughput=tps: (\S+))"};
  EXPECT_EQ(follow(json_of(reading + Words{"old.log", "new.log", "--margin", "0.5%"}, 1)).code, 1);
  EXPECT_THAT(read("comparison.html"), HasSubstr("throughput"));
  EXPECT_EQ(follow(json_of(reading + Words{"old.log", "new.log"})).code, 0);
  EXPECT_THAT(read_json("baseline.json")["cases"].list(), ::testing::SizeIs(1));
}

TEST_F(NoisyCompare, RepeatsDoNotAverageOutWhatANightShares) {
  int day = 10;
  for (const char* speed : {"100", "103", "97", "102", "98"}) {
    sweep("night", {speed});
    runbench(
        {"history", "add", "night", "--db", "h.db", "--time", "2026-03-" + std::to_string(++day)});
  }
  sweep("old", Words(12, "102"));
  sweep("new", Words(12, "98"));
  const Value verdict = json_of({"compare", "old", "new", "--history", "h.db"});
  EXPECT_EQ(verdict["verdict"], "unsure");
  EXPECT_EQ(verdict["next"]["purpose"], "to see whether it happens again");
  sweep("new", Words(2, "80"));
  EXPECT_EQ(runbench({"compare", "old", "new", "--history", "h.db"}).code, 1);
}

TEST_F(NoisyCompare, TheNextCommandLeadsFromTwoNightsToTheCommit) {
  commit(at_speed(100));
  json_of({"run", "repo/suite.yaml", "--out", "monday"});
  git({"clean", "-fq"});
  commit(at_speed(100));
  const std::string culprit = commit(at_speed(80));
  commit(at_speed(80));
  json_of({"run", "repo/suite.yaml", "--out", "tuesday"});
  const Finished search =
      follow(json_of({"compare", "monday", "tuesday"}, 1), {"--format", "json"});
  EXPECT_THAT(column(search.json()["suspects"], "id"), ElementsAre(culprit));
}

}  // namespace
}  // namespace runbench::test
