#include <csignal>

#include "cli/repositories.hpp"

namespace runbench::test {
namespace {

class Bisect : public Repositories {
 protected:
  static constexpr const char* kDoesNotBuild = "if";

  /// Makes commits 0 to `last`.
  void make_history(int last, const std::function<std::string(int)>& script) {
    for (int i = 0; i <= last; ++i) ids.push_back(commit(script(i), "c" + std::to_string(i)));
  }

  Words call(const Words& flags = {}) const {
    return Words{"bisect", "repo/suite.yaml", ids.front(), "main", "--out", "out"} + flags;
  }

  static Words suspects(const Value& bisection) { return column(bisection["suspects"], "subject"); }

  Words ids;
};

TEST_F(Bisect, FindsTheCommitThatChangedTheDemoTrainersLoss) {
  make_history(32, [](int i) {
    return i == 16 ? kDoesNotBuild : demo_trainer(i < 21 ? "--lr=0.05" : "--lr=0.0501");
  });
  const Finished finished = runbench(
      call({"--margin", "throughput=off", "--curve", "loss=exact", "--report", "json=found.json"}));
  EXPECT_EQ(finished.code, 1);
  EXPECT_THAT(finished.out,
              AllOf(::testing::StartsWith("The first bad commit is\n  " + ids[21].substr(0, 12)),
                    HasSubstr(ids[16].substr(0, 12) + "  skipped  its set-up failed")));
  EXPECT_TRUE(fits_schema("bisection", read("found.json")));
  EXPECT_LE(read_json("found.json")["probes"].list().size(), 7);
  EXPECT_THAT(follow(read_json("found.json")).out, HasSubstr("+" + demo_trainer("--lr=0.0501")));
}

TEST_F(Bisect, FindsTheCommitThatMadeEveryFourthStepSlow) {
  make_history(6, [](int i) {
    const std::string usual = at_speed(1000) + ';';
    const std::string four = usual + usual + usual + at_speed(i < 4 ? 1000 : 400) + ';';
    return four + four + four;
  });
  const Value found = json_of(call(), 1);
  EXPECT_THAT(suspects(found), ElementsAre("c4"));
  EXPECT_EQ(found["metric"], "sustained_throughput");
}

TEST_F(Bisect, FindsTheFirstOfTwoSlowdownsThroughNoise) {
  make_history(16, [&](int i) {
    const int speed = i < 5 ? 1000 : i < 12 ? 920 : 700;
    return "echo >>" + path("runs").string() + "; n=$(wc -l <" + path("runs").string() +
           "); echo loss 1 $((" + std::to_string(speed) + " + n * n * 7 % 23)) samples/s";
  });
  const Value found = json_of(call(), 1);
  EXPECT_THAT(suspects(found), ElementsAre("c5"));
  EXPECT_EQ(found["metric"], "throughput");
}

TEST_F(Bisect, GivesARangeWhereBrokenCommitsHideTheCulprit) {
  make_history(8, [](int i) {
    if (i == 4 || i == 5) return std::string(i == 4 ? kDoesNotBuild : "exit 1");
    return at_speed(i < 5 ? 100 : 80);
  });
  const Value found = json_of(call(), 1);
  EXPECT_THAT(suspects(found), ElementsAre("c4", "c5", "c6"));
  EXPECT_THAT(follow(found).out, AllOf(HasSubstr("c4"), HasSubstr("c6")));
}

TEST_F(Bisect, BlamesNoSingleCommitForAGradualRegression) {
  make_history(16, [](int i) { return at_speed(1000 - 3 * i); });
  const Value found = json_of(call(), 1);
  EXPECT_GT(suspects(found).size(), 1);
  EXPECT_THAT(texts(found["warnings"]), ElementsAre(HasSubstr("may be gradual")));
}

TEST_F(Bisect, SaysSoWhenTheEndsAgree) {
  make_history(3, [](int) { return at_speed(100); });
  const Value found = json_of(call());
  EXPECT_EQ(found["verdict"], "pass");
  EXPECT_THAT(found["probes"].list(), IsEmpty());
}

TEST_F(Bisect, AGoodEndThatFailsIsNoPass) {
  make_history(2, [](int i) { return i == 0 ? "exit 1" : at_speed(100); });
  EXPECT_THAT(follow(json_of(call(), 3)).out, HasSubstr(ids.front().substr(0, 12)));
}

TEST_F(Bisect, ACaseThatBothEndsFailIsNoPass) {
  make_history(2, [](int) { return "[ $CASE = x ] && " + at_speed(100); });
  json_of(call({"--matrix", "case=x,y", "--env", "CASE={case}"}), 3);
}

TEST_F(Bisect, LeadsIntoAMerge) {
  make_history(1, [](int) { return at_speed(100); });
  git({"checkout", "-qb", "topic", "HEAD~"});
  commit(at_speed(100), "harmless");
  commit(at_speed(80), "guilty");
  commit(at_speed(80), "later");
  git({"checkout", "-q", "main"});
  git({"merge", "-qm", "merged", "topic"});
  const Value found = json_of(call(), 1);
  EXPECT_THAT(suspects(found), ElementsAre("merged"));
  EXPECT_THAT(suspects(follow(found, {"--format", "json"}).json()), ElementsAre("guilty"));
}

TEST_F(Bisect, ResumesWithoutRepeatingARun) {
  const std::string home = path();
  make_history(8, [&](int i) {
    const std::string pause = "mkdir " + home + "/waiting && exec sleep 1000\n";
    return (i == 6 ? pause : "") + "echo " + std::to_string(i) + " >>" + home + "/order\n" +
           at_speed(i < 6 ? 100 : 80);
  });
  Running running = start_runbench(call());
  ASSERT_TRUE(eventually([&] { return fs::exists(path("waiting")); }));
  running.signal(SIGTERM);
  EXPECT_THAT(running.wait().out, AllOf(HasSubstr("one of these 4"), HasSubstr("resume out")));
  EXPECT_THAT(refusal({"resume", "out", "--max-repeat", "5"}),
              HasSubstr("cannot change --max-repeat"));
  EXPECT_THAT(suspects(json_of({"resume", "out"}, 1)), ElementsAre("c6"));
  EXPECT_EQ(lines("order").size(), 5 * 6) << "the ends, three probes, and the neighbours";
}

TEST_F(Bisect, RefusesEndsThatAreNoRange) {
  make_history(2, [](int) { return at_speed(100); });
  const Words head{"bisect", "repo/suite.yaml"};
  EXPECT_THAT(refusal(head + Words{"HEAD", "HEAD~2"}), HasSubstr("good commit comes first"));
  EXPECT_THAT(refusal(head + Words{"HEAD", "main"}), HasSubstr("the same commit"));
  EXPECT_THAT(refusal(head + Words{"HEAD"}), HasSubstr("GOOD and BAD"));
  EXPECT_THAT(refusal(call({"--format", "csv"})), HasSubstr("no format 'csv'"));
  EXPECT_FALSE(fs::exists(path("out")));
}

}  // namespace
}  // namespace runbench::test
