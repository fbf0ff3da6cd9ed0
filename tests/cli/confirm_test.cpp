// The runs that confirm a suspected regression must clear a fluke, and never a real regression.
#include <csignal>

#include "cli/nights.hpp"

namespace runbench::test {
namespace {

using ::testing::Each;
using ::testing::StartsWith;

class Confirming : public Nights {
 protected:
  /// Checks that only the new code ran again, and that the regression stands.
  void expect_fallback(const std::string& reason, const Words& flags = {}) {
    const Value done = against_baseline(1, flags)["confirmation"];
    EXPECT_EQ(done["method"], "reruns");
    EXPECT_THAT(done["reason"].text(), HasSubstr(reason));
    EXPECT_THAT(last.err, HasSubstr("only the new code runs again"));
    EXPECT_GT(ran().size(), 1);
  }

  void edit_baseline(const std::string& from, const std::string& to) const {
    ASSERT_THAT(read("base.json"), HasSubstr(from));
    write("base.json", formats::replaced(read("base.json"), from, to));
  }
};

TEST_F(Confirming, OnlyTheSuspectsRunAgainAndTheSidesAlternate) {
  write_suite("'{size}'", "matrix: {size: [100, 200]}\n");
  commit(trainer("v1", 100));
  record_baseline();
  commit(trainer("v2", 100, "if [ $1 = 200 ]; then speed=90; fi"));
  against_baseline(1);
  Words runs = ran();
  runs.resize(6);
  EXPECT_THAT(runs, ElementsAre("v2 100", "v2 200", "v1 200", "v2 200", "v2 200", "v1 200"));
}

TEST_F(Confirming, AFlukePassesUnlessConfirmingIsOff) {
  record_baseline();
  slow_down_the_next_run();
  EXPECT_EQ(speed_in(against_baseline(0))["finding"], "fluke");
  slow_down_the_next_run();
  against_baseline(1, {"--no-confirm"});
  EXPECT_EQ(ran().size(), 1);
}

TEST_F(Confirming, EachRunOfTheOldCommitStartsFromTheSameFiles) {
  commit(trainer("v1", 100, "if [ -e last.ckpt ]; then speed=50; fi; touch last.ckpt"));
  record_baseline();
  fs::remove(path("repo/last.ckpt"));
  commit(trainer("v2", 90));
  EXPECT_EQ(speed_in(against_baseline(1))["finding"], "confirmed");
}

TEST_F(Confirming, AnExactGateNeedsNoExtraRun) {
  record_baseline();
  commit(trainer("v2", 90));
  against_baseline(1, {"--margin", "throughput=exact"});
  EXPECT_EQ(ran().size(), 1);
}

TEST_F(Confirming, ASlowNightIsUnsureAgainstABaseline) {
  record_baseline();
  set_machine_speed(90);
  EXPECT_EQ(against_baseline(0)["verdict"], "unsure");
  EXPECT_THAT(runbench({"report", "out"}).out, HasSubstr("may be a real regression"));
  against_baseline(4, {"--strict"});
  set_machine_speed(70);
  against_baseline(4);
}

TEST_F(Confirming, TheOldCommitRunsWithItsRecordedSettings) {
  record_baseline();
  write_suite("90");
  EXPECT_EQ(speed_in(against_baseline(1))["finding"], "confirmed");
  EXPECT_THAT(ran(), Contains("v1 100"));
  EXPECT_THAT(last.err, HasSubstr("'100' in place of '90'"));
}

TEST_F(Confirming, ARegressionFromAFlagOrAnUncommittedEditStands) {
  commit(trainer("v1", 100, "speed=${SPEED:-100}"));
  record_baseline();
  EXPECT_EQ(against_baseline(1, {"--env", "SPEED=90"})["confirmation"]["method"], "pairs");
  write("repo/train.sh", trainer("edited", 90));
  EXPECT_EQ(against_baseline(1)["confirmation"]["method"], "pairs");
}

TEST_F(Confirming, ARegressionFromAVariableThatTheSuiteNamesStands) {
  write_suite("100", "env: {SPEED: '${SIZE}'}\n");
  commit(trainer("v1", 100, "speed=$SPEED"));
  env["SIZE"] = "100";
  record_baseline();
  env["SIZE"] = "90";
  EXPECT_THAT(column(against_baseline(1)["confirmation"]["cause"], "name"),
              ElementsAre("the variable SIZE"));
}

TEST_F(Confirming, ARegressionFromAVariableThatAScriptReadsStands) {
  commit(trainer("v1", 100, "speed=$WORKERS; : $MODE $NIGHTLY_RUN_ID $SCRATCH"));
  const auto set_others = [&](const std::string& value) {
    for (const char* name : {"NIGHTLY_RUN_ID", "UNREAD"}) env[name] = value;
    env["SCRATCH"] = "/tmp/" + value;
  };
  env["WORKERS"] = "100";
  env["MODE"] = "hunter2";
  set_others("1");
  record_baseline();
  EXPECT_THAT(read("base.json"), Not(HasSubstr("hunter2")));
  set_others("2");
  set_machine_speed(90);
  EXPECT_EQ(speed_in(against_baseline(0))["finding"], "slow_night");

  set_machine_speed(100);
  env["WORKERS"] = "90";
  env["MODE"] = "eager";
  EXPECT_THAT(column(against_baseline(1)["confirmation"]["cause"], "name"),
              ElementsAre("the variable MODE", "the variable WORKERS"));
}

TEST_F(Confirming, ARegressionInADataFileThatTheCommandNamesStands) {
  const auto outside = [&](const std::string& name) {
    return ", " + path("data/" + name).string();
  };
  write_suite("100" + outside("train.jsonl") + outside("train.log") + outside("cache.bin"));
  commit(trainer("v1", 100, "speed=$(cat $2); echo $$ >>$3; [ -e $4 ] || echo 1 >$4"));
  write("data/train.jsonl", "100");
  record_baseline();
  set_machine_speed(90);
  EXPECT_EQ(speed_in(against_baseline(0))["finding"], "slow_night") << "outputs are no cause";

  set_machine_speed(100);
  write("data/train.jsonl", "90");
  EXPECT_THAT(column(against_baseline(1)["confirmation"]["cause"], "name"),
              ElementsAre(HasSubstr("train.jsonl")));
}

TEST_F(Confirming, AChangedLimitOfTheMachineIsACause) {
  record_baseline();
  edit_baseline(R"("usable_cores": )", R"("usable_cores": 1)");
  set_machine_speed(90);
  EXPECT_THAT(column(against_baseline(1)["confirmation"]["cause"], "name"),
              ElementsAre("the limit usable_cores"));
}

TEST_F(Confirming, ARegressionInAFileThatGitDoesNotTrackStands) {
  commit(trainer("v1", 100, ". " + path("shared/tuning.sh").string() + "\n. ./local.sh"));
  write("shared/tuning.sh", "speed=100\n");
  write("repo/local.sh", ":\n");
  record_baseline();
  write("repo/local.sh", "speed=90\n");
  expect_fallback("failed the case");

  commit(trainer("v2", 100, ". " + path("shared/tuning.sh").string()));
  record_baseline();
  write("shared/tuning.sh", "speed=90\n");
  EXPECT_THAT(column(against_baseline(1)["confirmation"]["cause"], "name"),
              ElementsAre(HasSubstr("tuning.sh")));
}

TEST_F(Confirming, ARegressionInUntrackedSettingsThatBothSidesReadStands) {
  commit(trainer("v1", 100, "speed=$(cat *ing.yaml)"));
  write("repo/tuning.yaml", "100");
  record_baseline();
  write("repo/tuning.yaml", "90");
  EXPECT_THAT(column(against_baseline(1)["confirmation"]["cause"], "name"),
              ElementsAre("the file tuning.yaml"));
}

TEST_F(Confirming, TheOldCommitNeverRunsTheNewCode) {
  write("repo/speed.sh", "speed=100\n");
  env["TOP"] = path("repo");
  commit(trainer("v1", 100, ". $TOP/speed.sh"));
  record_baseline();
  write("repo/speed.sh", "speed=90\n");
  expect_fallback("from your checkout");
}

TEST_F(Confirming, TheNewCodeNeverRunsTheOldBuild) {
  const std::string installed = path("installed.sh");
  write("repo/install.sh", "[ -e installed ] || cp train.sh " + installed + "; touch installed");
  write("repo/.gitignore", "installed\n");
  write("repo/suite.yaml", formats::replaced(read("repo/suite.yaml"), "train.sh", installed) +
                               "setup: [sh install.sh]\n");
  commit(trainer("v1", 100));
  record_baseline();
  commit(trainer("v2", 90));
  fs::remove(path("repo/installed"));
  EXPECT_THAT(against_baseline(1)["confirmation"]["reason"].text(), HasSubstr("installed.sh"));
  EXPECT_THAT(ran(), Each(StartsWith("v2")));
}

TEST_F(Confirming, EachSideRunsItsOwnSetUp) {
  write("repo/.gitignore", "built.sh\n");
  write("repo/suite.yaml", formats::replaced(read("repo/suite.yaml"), "train.sh", "built.sh") +
                               "setup: [cp train.sh built.sh]\n");
  commit(trainer("v1", 100));
  record_baseline();
  commit(trainer("v2", 100));
  set_machine_speed(90);
  EXPECT_EQ(speed_in(against_baseline(0))["finding"], "slow_night") << "a build is not a cause";
  EXPECT_THAT(ran(), Contains("v1 100"));
}

TEST_F(Confirming, WhatTheJobsWriteIsNotACause) {
  commit(trainer("v1", 100, "echo $$ >summary.json; mkdir -p logs; echo a: 1 >logs/$$.yaml"));
  sweep({}, 0);
  record_baseline();
  set_machine_speed(90);
  EXPECT_EQ(speed_in(against_baseline(0))["finding"], "slow_night");
}

TEST_F(Confirming, TheCheckoutMayBeInAnotherPlaceEachTime) {
  record_baseline();
  commit(trainer("v2", 90));
  fs::rename(path("repo"), path("moved"));
  suite = "moved/suite.yaml";
  EXPECT_EQ(against_baseline(1)["confirmation"]["method"], "pairs");
}

TEST_F(Confirming, WithoutGitTheNewCodeRunsAgain) {
  fs::remove_all(path("repo/.git"));
  record_baseline();
  slow_down_the_next_run();
  against_baseline(0);
  write("repo/train.sh", trainer("v2", 90));
  expect_fallback("not in a git checkout");
}

TEST_F(Confirming, AShallowCloneLacksTheOldCommit) {
  record_baseline();
  commit(trainer("v2", 90));
  git({"clone", "-q", "--depth=1", "file://" + path("repo").string(), "shallow"}, ".");
  suite = "shallow/suite.yaml";
  expect_fallback("shallow clone");
}

TEST_F(Confirming, ADirtyBaselineHasNoCommitToRun) {
  commit(trainer("v1", 90));
  write("repo/train.sh", trainer("edited", 100));
  record_baseline();
  git({"checkout", "train.sh"});
  expect_fallback("uncommitted changes");
}

TEST_F(Confirming, AnOldCommitThatFailsIsGivenUp) {
  commit(trainer("v1", 100, "[ -e $MACHINE/old-data ] || exit 1"));
  write("machine/old-data", "");
  record_baseline();
  fs::remove(path("machine/old-data"));
  commit(trainer("v2", 90));
  expect_fallback("failed the case");
  commit(trainer("v3", 100));
  slow_down_the_next_run();
  against_baseline(0);
}

TEST_F(Confirming, ACredentialIsNeitherRecordedNorReplacedByItsMask) {
  const std::string token = "--hf_token=hf_aB3dE5fG7hJ9kL1mN3pQ5rS7";
  write_suite("100, " + token);
  commit(trainer("v1", 100, "[ $2 = \"$(cat $MACHINE/argument)\" ] || exit 1"));
  write("machine/argument", token);
  record_baseline();
  EXPECT_THAT(read("base.json"), Not(HasSubstr("hf_aB3d")));
  commit(trainer("v2", 90));
  EXPECT_EQ(against_baseline(1)["confirmation"]["method"], "pairs");
  write_suite("99, " + token);
  expect_fallback("credential");
  EXPECT_EQ(execute({"grep", "-rl", "hf_aB3d", "--exclude-dir=trees", "out"}).out, "");
}

TEST_F(Confirming, ABaselineCannotChooseWhatRuns) {
  write("repo/other.sh", "touch $MACHINE/other-ran");
  commit(trainer("v1", 100));
  record_baseline();
  commit(trainer("v2", 90));
  const std::string original = read("base.json");
  edit_baseline("train.sh", "other.sh");
  expect_fallback("runs no other command");
  write("base.json", original);
  edit_baseline(R"("suite": {)", R"("suite": {"setup": ["sh other.sh"],)");
  expect_fallback("another 'setup'");
  EXPECT_FALSE(fs::exists(path("machine/other-ran")));
}

TEST_F(Confirming, ABaselineCannotNameACommitOutsideTheBranches) {
  git({"checkout", "-q", "--detach"});
  commit(trainer("fork", 100));
  record_baseline();
  git({"checkout", "-q", "main"});
  commit(trainer("v2", 90));
  expect_fallback("none of your branches");
}

TEST_F(Confirming, TheVerdictStandsIfTheNewCodeFailsItsRerun) {
  record_baseline();
  commit(trainer("v2", 100, "mkdir $MACHINE/once || exit 1"));
  slow_down_the_next_run();
  EXPECT_THAT(against_baseline(1)["confirmation"]["reason"].text(),
              HasSubstr("the new code failed"));
}

TEST_F(Confirming, TheVerdictStandsWhenTheTimeRunsOut) {
  commit(trainer("v1", 100, "sleep 0.01"));
  record_baseline();
  slow_down_the_next_run();
  EXPECT_THAT(against_baseline(1, {"--confirm-budget", "1ms"})["confirmation"]["reason"].text(),
              HasSubstr("ran out"));
  EXPECT_LE(ran().size(), 3);
  EXPECT_EQ(runbench({"resume", "out", "--confirm-budget", "1h"}).code, 0);
}

TEST_F(Confirming, AnInterruptedConfirmationResumesUnlessTheCodeHasChanged) {
  commit(
      trainer("v1", 100, "while [ -e $MACHINE/hold ]; do touch $MACHINE/held; sleep 0.05; done"));
  record_baseline();
  commit(trainer("v2", 90));
  write("machine/hold", "");
  Running running = start_runbench({suite, "--out", "out", "--baseline", "base.json"});
  ASSERT_TRUE(eventually([&] { return fs::exists(path("machine/held")); }));
  running.signal(SIGINT);
  EXPECT_NE(running.wait().code, 0);
  fs::remove(path("machine/hold"));

  write("machine/ran", "");
  write("repo/train.sh", trainer("fixed", 100));
  EXPECT_EQ(runbench({"resume", "out"}).code, 1);
  EXPECT_THAT(ran(), IsEmpty());

  git({"checkout", "train.sh"});
  const Value resumed = json_of({"resume", "out/confirm/a"}, 1)["comparison"];
  EXPECT_EQ(speed_in(resumed)["finding"], "confirmed");
  EXPECT_EQ(ran().size(), resumed["confirmation"]["runs"].integer());
}

}  // namespace
}  // namespace runbench::test
