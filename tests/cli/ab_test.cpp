#include <csignal>

#include "cli/repositories.hpp"

namespace runbench::test {
namespace {

class Ab : public Repositories {
 protected:
  /// The script gets the variant's `v` and the case's `case` as $1 and $2. Each run is noted in
  /// `order`, and $n counts those of its variant and case from 0.
  Words settings(const std::string& script, const Words& flags = {}) const {
    Words call =
        job("touch order; n=$(grep -c \"^$1$2$\" order); echo $1$2 >>order\n" + script,
            Words{"--a", "v=a", "--b", "v=b", "--set", "case=x"} + flags, {"{v}", "{case}"});
    call.front() = "ab";
    return call;
  }

  static Value metric(const Value& comparison, const std::string& name, std::size_t index = 0) {
    return comparison["cases"].list().at(index)["metrics"][name];
  }

  /// Too scattered for a few runs, and with no difference.
  static constexpr const char* kScattered =
      "[ $1 = a ] && echo tps: 100 || echo tps: $((95 + n % 2 * 10))";
};

TEST_F(Ab, TakesTurnsAndRepeatsOnlyWhatIsUndecided) {
  const Value verdict =
      json_of(settings(std::string("[ $2 = x ] && exec echo tps: 100\n") + kScattered,
                       {"--matrix", "case=x,y", "--max-repeat", "5"}));
  EXPECT_THAT(column(verdict["cases"], "verdict"), ElementsAre("same", "unsure"));
  EXPECT_EQ(formats::join(lines("order"), " "), "ax bx by ay bx ax ay by ax bx by ay ay by by ay");
  EXPECT_EQ(json_of({"report", "out"})["verdict"], "unsure");
  EXPECT_THAT(column(json_of({"report", "out/a"})["cases"], "status"), ElementsAre("ok", "ok"));
}

TEST_F(Ab, NamesThePageThatShowsItsVerdict) {
  EXPECT_THAT(runbench(settings("echo tps: 100")).out, HasSubstr("\nReport: out/b/report.html\n"));
  EXPECT_THAT(read("out/b/report.html"), HasSubstr("Old against new"));
  EXPECT_THAT(runbench({"compare", "out/b", "out/b"}).out,
              AllOf(HasSubstr("PASS"), Not(HasSubstr("report.html"))));
}

TEST_F(Ab, FindsARegressionThroughNoise) {
  const Finished finished = runbench(
      settings("[ $1 = a ] && echo tps: $((100 + n * 7 % 5)) || echo tps: $((80 + n * 3 % 4))",
               {"--format", "json"}));
  EXPECT_EQ(finished.code, 1);
  EXPECT_TRUE(fits_schema("comparison", finished.out));
  EXPECT_NEAR(metric(finished.json(), "throughput")["change"].number(), -0.2, 0.02);
  EXPECT_THAT(finished.err, HasSubstr("[2/2] B: case=x,v=b"));
  EXPECT_EQ(follow(finished.json()).code, 1);
  EXPECT_TRUE(fs::exists(path("ab.html")));
}

TEST_F(Ab, AnUnsureVerdictIsSettledByItsNextCommand) {
  const Value verdict = json_of(settings(kScattered, {"--max-repeat", "4", "--strict"}), 4);
  const Finished more = follow(verdict, {"--format", "json"});
  EXPECT_EQ(more.json()["verdict"], "pass");
  EXPECT_EQ(lines("order").size(), 2 * metric(more.json(), "throughput")["new_runs"].integer())
      << "no run is done twice";
  EXPECT_EQ(follow(more.json()).code, 0);
  EXPECT_EQ(read_json("baseline.json")["kind"], "baseline");
}

TEST_F(Ab, ResumesAfterAnInterruption) {
  Running running =
      start_runbench(settings("[ $1$n = b1 ] && { touch waiting; exec sleep 1000; }\n"
                              "[ $1 = a ] && echo tps: 100 || echo tps: 50",
                              {"--format", "json"}));
  ASSERT_TRUE(eventually([&] { return fs::exists(path("waiting")); }));
  running.signal(SIGINT);
  const Finished stopped = running.wait();
  EXPECT_EQ(stopped.code, 128 + SIGINT);
  EXPECT_EQ(stopped.json()["verdict"], "unsure") << "one pair of runs proves nothing";
  EXPECT_EQ(follow(stopped.json()).code, 1);
  EXPECT_EQ(formats::join(lines("order"), " "), "ax bx bx bx ax ax bx");
}

TEST_F(Ab, ASpentBudgetIsNoPass) {
  const Value verdict = json_of(settings("echo tps: 1", {"--budget", "0.001ms"}), 3);
  EXPECT_THAT(texts(verdict["warnings"]), Contains("the budget ran out"));
  EXPECT_THAT(lines("order"), IsEmpty());
  EXPECT_EQ(follow(verdict).code, 0);
}

TEST_F(Ab, AFailureEndsItsCaseAndCanBeTriedAgain) {
  const Value verdict = json_of(settings("[ $1$n != b0 ] && echo tps: 1"), 3);
  EXPECT_THAT(column(verdict["cases"], "verdict"), ElementsAre("newly_failed"));
  EXPECT_THAT(lines("order"), ElementsAre("ax", "bx"));
  EXPECT_EQ(follow(verdict).code, 0);
}

TEST_F(Ab, AFailureOfAIsNoPass) {
  const Value verdict =
      json_of(settings("[ $1$n != a0 ] && { [ $1 = a ] && echo tps: 2 || echo tps: 1; }"), 3);
  EXPECT_THAT(column(verdict["cases"], "verdict"), ElementsAre("unchecked"));
  EXPECT_EQ(follow(verdict).code, 1);
}

TEST_F(Ab, ACaseThatAFailedIsNoPassBesideOneThatPassed) {
  const std::vector<std::pair<std::string, std::string>> rows{
      {"[ $1$2 = ay ]", "unchecked"},     // Only A fails.
      {"[ $1$2$n = ay1 ]", "unchecked"},  // A fails after a run that passed.
      {"[ $2 = y ]", "known_failure"}};   // Both fail.
  for (const auto& [fails, expected] : rows) {
    fs::remove(path("order"));
    const Value verdict =
        json_of(settings(fails + " && exit 1; echo tps: 1", {"--matrix", "case=x,y"}), 3);
    EXPECT_THAT(column(verdict["cases"], "verdict"), ElementsAre("same", expected)) << fails;
    EXPECT_THAT(texts(verdict["warnings"]), Contains(HasSubstr("A failed the case 'case=y")));
  }
}

TEST_F(Ab, ResumingOneSideResumesTheSearch) {
  json_of(settings("echo tps: 1", {"--budget", "0.001ms"}), 3);
  EXPECT_EQ(json_of({"resume", "out/b"})["verdict"], "pass");
}

TEST_F(Ab, APassShowsHowCloseItCame) {
  EXPECT_THAT(runbench(settings("[ $1 = a ] && echo tps: 100 || echo tps: 99")).out,
              AllOf(HasSubstr("-1.0% [-1.0, -1.0]"),
                    ::testing::EndsWith("\n  runbench baseline out -o baseline.json\n")));
}

TEST_F(Ab, VariantsMayDifferInTheirEnvironment) {
  EXPECT_EQ(json_of(settings("echo tps: ${SPEED:-100}", {"--b", "env.SPEED=200"}))["cases"]
                .list()[0]["verdict"],
            "better");
}

TEST_F(Ab, ComparesRevisionsAndLeavesTheCheckoutAlone) {
  commit(at_speed(100));
  commit(at_speed(100));
  commit(at_speed(80));
  write("repo/train.sh", "work in progress");
  write("repo/.git/hooks/post-checkout", "#!/bin/sh\ntouch " + path("hooked").string());
  const auto state = [&] {
    return git({"--no-optional-locks", "status", "--porcelain", "--branch"}) +
           execute({"sh", "-c", "find repo/.git -type f | sort | xargs cksum"}).out;
  };
  const std::string before = state();
  const Finished finished = runbench(
      {"ab", "repo/suite.yaml", "HEAD~2", "main", "--out", "repo/out", "--format", "json"});
  EXPECT_EQ(finished.code, 1) << finished.err;
  EXPECT_THAT(finished.err, HasSubstr("uncommitted changes"));
  EXPECT_THAT(column(finished.json()["differences"], "name"), ElementsAre("git.commit"));
  EXPECT_EQ(state(), before);
  EXPECT_EQ(read("repo/train.sh"), "work in progress");
  EXPECT_FALSE(fs::exists(path("hooked")));
  EXPECT_THAT(follow(finished.json()).out, HasSubstr("The first bad commit is\n"));

  fs::rename(path("repo/out"), path("moved"));
  EXPECT_THAT(refusal({"resume", "moved"}), HasSubstr("move the directory back"));
}

TEST_F(Ab, WholePathsFollowTheRevisionUnlessUntracked) {
  commit("echo loss 1 $(($(cat $1) * 10)) samples/s");
  commit("echo loss 1 $(($(cat $1) * 5)) samples/s");
  write("repo/data", "3");
  const Finished finished =
      runbench({"ab", "--plugin", "command", "HEAD~", "HEAD", "--repository", "repo", "--metric",
                "throughput=(\\S+) samples/s", "--format", "json", "--", "sh",
                path("repo/train.sh"), path("repo/data")});
  EXPECT_EQ(metric(finished.json(), "throughput")["change"], -0.5);
  EXPECT_THAT(finished.json()["cases"].list()[0]["differences"].list(), IsEmpty());
  EXPECT_THAT(finished.err, HasSubstr("git does not track '" + path("repo/data").string()));
}

TEST_F(Ab, AnInheritedSearchPathFollowsTheRevision) {
  for (const int speed : {100, 50}) {
    write("repo/src/model.sh", at_speed(speed));
    commit("sh $PYTHONPATH/model.sh");
  }
  fs::create_directory_symlink(path("repo"), path("link"));
  for (const char* spelling : {"repo/src", "link/src"}) {
    env["PYTHONPATH"] = path(spelling);
    const Value verdict = json_of({"ab", "repo/suite.yaml", "HEAD~", "HEAD"}, 1);
    EXPECT_THAT(column(verdict["differences"], "name"), ElementsAre("git.commit"));
    EXPECT_THAT(verdict["cases"].list().at(0)["differences"].list(), IsEmpty());
  }
}

TEST_F(Ab, APathThatOnlyEndsLikeTheCheckoutsStays) {
  const std::string copy = path("backup").string() + path("repo/train.sh").string();
  write(copy, at_speed(100));
  commit("sh $COPY");
  EXPECT_EQ(json_of({"ab", "repo/suite.yaml", "HEAD", "HEAD", "--env", "COPY=" + copy})["verdict"],
            "pass");
}

TEST_F(Ab, ChecksOutSubmodulesAndShallowClones) {
  git({"init", "-q", "repo/part"}, ".");
  write("repo/.gitmodules", "[submodule \"part\"]\npath = part\nurl = ./nowhere\n");
  for (const int speed : {100, 80}) {
    write("repo/part/run.sh", at_speed(speed));
    git({"add", "-A"}, "repo/part");
    git({"commit", "-qm", "Change"}, "repo/part");
    commit("sh part/run.sh");
  }
  EXPECT_EQ(json_of({"ab", "repo/suite.yaml", "HEAD~", "HEAD"}, 1)["verdict"], "regression");

  commit(at_speed(100));
  git({"clone", "-q", "--depth=1", "file://" + path("repo").string(), "shallow"}, ".");
  commit(at_speed(50));
  git({"fetch", "-q", "--depth=1"}, "shallow");
  EXPECT_EQ(json_of({"ab", "shallow/suite.yaml", "HEAD", "origin/main"}, 1)["verdict"],
            "regression");
}

TEST_F(Ab, FindsAChangeInTheDemoTrainersLossAndMemory) {
  commit(demo_trainer("--lr=0.05"));
  commit(demo_trainer("--lr=0.0501"));
  commit(demo_trainer("--lr=0.5"));
  commit(demo_trainer("", "--steps=1 --width=4000 --batch=1"));
  const auto judge = [&](const char* a, const char* b, const Words& flags, int code) {
    return json_of(Words{"ab", "repo/suite.yaml", a, b, "--margin", "throughput=off"} + flags,
                   code);
  };
  EXPECT_EQ(judge("HEAD~3", "HEAD~3", {"--curve", "loss=exact"}, 0)["verdict"], "pass");
  EXPECT_THAT(texts(judge("HEAD~3", "HEAD~2", {}, 0)["warnings"]),
              Contains(HasSubstr("the two differ, though within the margin")));
  EXPECT_THAT(runbench({"ab", "repo/suite.yaml", "HEAD~3", "HEAD~2", "--margin", "throughput=off",
                        "--format=csv"})
                  .err,
              HasSubstr("the two differ, though within the margin"));
  EXPECT_EQ(metric(judge("HEAD~3", "HEAD~2", {"--curve", "loss=exact"}, 1),
                   "loss")["first_difference"]["step"],
            2);
  EXPECT_EQ(metric(judge("HEAD~3", "HEAD~1", {}, 1), "loss")["verdict"], "worse");
  EXPECT_EQ(
      metric(judge("HEAD~1", "HEAD", {"--margin", "loss=off"}, 1), "peak_host_memory")["verdict"],
      "worse");
}

TEST_F(Ab, ASetUpThatFailsIsNamed) {
  commit(at_speed(100));
  commit("if");
  const Finished finished = runbench({"ab", "repo/suite.yaml", "HEAD~", "HEAD"});
  EXPECT_EQ(finished.code, 3);
  EXPECT_THAT(finished.err, AllOf(HasSubstr("the set-up of B failed"), HasSubstr("setup-1.log")));
}

TEST_F(Ab, BadInputStartsAndLeavesNothing) {
  commit(at_speed(100));
  const Words call{"ab", "repo/suite.yaml"};
  EXPECT_THAT(refusal(call), HasSubstr("two revisions"));
  EXPECT_THAT(refusal(call + Words{"nope"}), HasSubstr("has no commit 'nope'"));
  EXPECT_THAT(refusal(call + Words{"HEAD", "nope"}), HasSubstr("has no commit 'nope'"));
  EXPECT_THAT(refusal(call + Words{"--b", "lr"}), HasSubstr("expected NAME=VALUE"));
  EXPECT_THAT(refusal(call + Words{"HEAD", "HEAD", "--max-repeat", "1"}),
              HasSubstr("--max-repeat"));
  EXPECT_THAT(refusal(call + Words{"HEAD", "HEAD", "--repository", "bin"}),
              HasSubstr("not a git checkout"));
  EXPECT_THAT(refusal(call + Words{"--matrix", "lr=1,2", "--b", "lr=3"}),
              HasSubstr("do not pair up"));
  EXPECT_THAT(refusal(call + Words{"--a", "typo=1", "--b", "typo=2"}),
              HasSubstr("not in anything that the jobs run"));
  EXPECT_FALSE(fs::exists(path("runbench-results")));
  EXPECT_THAT(refusal(call + Words{"HEAD", "HEAD", "--cwd", "bin"}), HasSubstr("cannot differ"));
  EXPECT_TRUE(fs::is_empty(path("runbench-results")));
}

}  // namespace
}  // namespace runbench::test
