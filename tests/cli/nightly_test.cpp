// Plays series of nights with `runbench SUITE --history FILE`.
#include "cli/nights.hpp"

namespace runbench::test {
namespace {

using Nightly = Nights;

TEST_F(Nightly, AFlukeStaysGreenAndARegressionStaysRedUntilItIsAccepted) {
  night(0);
  EXPECT_THAT(runbench({"report", "out"}).out, HasSubstr("nothing to judge"));
  quiet_nights(4);
  EXPECT_THAT(ran(), ElementsAre("v1 100")) << "a quiet night needs no extra run";

  const std::string good = commit(trainer("v2", 100));
  slow_down_the_next_run();
  EXPECT_EQ(speed_in(night(0))["finding"], "fluke");
  night(0);

  const std::string bad = commit(trainer("v3", 90));
  const Value red = night(1);
  EXPECT_EQ(speed_in(red)["finding"], "confirmed");
  EXPECT_EQ(red["confirmation"]["method"], "pairs");
  EXPECT_EQ(red["confirmation"]["base_commit"], good);
  EXPECT_THAT(ran(), ::testing::IsSupersetOf({"v2 100", "v2 100", "v3 100", "v3 100", "v3 100"}));
  EXPECT_THAT(last.err, AllOf(HasSubstr("confirming 1 suspect"), HasSubstr(good.substr(0, 12))));
  EXPECT_TRUE(fits_schema("results", last.out));
  EXPECT_EQ(git({"status", "--porcelain"}), "");

  for (int i = 0; i < 4; ++i) {
    commit(trainer("v4", 90));
    const Value since = speed_in(night(1))["since"];
    EXPECT_EQ(since["good_commit"], good);
    EXPECT_EQ(since["commit"], bad);
    EXPECT_THAT(ran(), ElementsAre("v4 100")) << "it is confirmed only once";
  }
  EXPECT_EQ(runbench({"history", "accept", "--db", "nightly.db"}).code, 0);
  quiet_nights(2);
  EXPECT_EQ(entries(), 14);
}

TEST_F(Nightly, AChangedEnvironmentIsNamedAsTheCause) {
  env["OMP_NUM_THREADS"] = "8";
  quiet_nights(4);
  commit(trainer("v2", 100));
  env["OMP_NUM_THREADS"] = "1";
  set_machine_speed(90);
  const Value red = night(1);
  EXPECT_EQ(speed_in(red)["finding"], "environment");
  EXPECT_THAT(column(red["confirmation"]["cause"], "name"),
              ElementsAre("environment.OMP_NUM_THREADS"));
  EXPECT_THAT(runbench({"report", "out"}).out, HasSubstr("OMP_NUM_THREADS"));
  night(1);
}

TEST_F(Nightly, OnlyTheThirdSlowNightInARowIsRed) {
  quiet_nights(4);
  for (const int speed : {70, 100, 70, 70}) {
    set_machine_speed(speed);
    EXPECT_EQ(speed_in(night(0))["finding"], speed == 100 ? "none" : "slow_night");
  }
  night(1);
}

TEST_F(Nightly, ARegressionIsFoundOnASlowNightToo) {
  quiet_nights(4);
  set_machine_speed(80);
  commit(trainer("v2", 90));
  EXPECT_EQ(speed_in(night(1))["finding"], "confirmed");
}

TEST_F(Nightly, ASlowNightIsNeitherTheStartOfARegressionNorPartOfItsLevel) {
  quiet_nights(4);
  set_machine_speed(90);
  night(0);
  set_machine_speed(100);
  const std::string bad = commit(trainer("v2", 65));
  EXPECT_EQ(speed_in(night(1))["since"]["commit"], bad);
  EXPECT_EQ(speed_in(night(1))["since"]["commit"], bad);
  EXPECT_EQ(runbench({"history", "accept", "--db", "nightly.db"}).code, 0);
  EXPECT_EQ(speed_in(night(0))["finding"], "none");
}

TEST_F(Nightly, WithoutExtraRunsTheFollowingNightsDecide) {
  quiet_nights(6);
  commit(trainer("v2", 90));
  EXPECT_EQ(night(0, {"--no-confirm"})["verdict"], "unsure");
  EXPECT_THAT(ran(), ElementsAre("v2 100"));
  runbench({suite, "--out", "out", "--history", "nightly.db", "--no-confirm"});
  night(1, {"--no-confirm"});
}

TEST_F(Nightly, AFailedNightIsRecordedAndDoesNotBecomeTheLevel) {
  commit("exit 1");
  night(3);
  commit(trainer("v2", 100));
  quiet_nights(3);
  commit("exit 1");
  night(3);
  night(3);
  EXPECT_EQ(entries(), 6);
  commit(trainer("v3", 90));
  night(1);
}

TEST_F(Nightly, ANightOnWhichNothingRanIsNotRecorded) {
  night(0);
  night(3, {"--setup", "false"});
  EXPECT_EQ(entries(), 1);
}

TEST_F(Nightly, ADirectoryIsRecordedOnceAndKeepsItsVerdict) {
  quiet_nights(3);
  commit(trainer("v2", 90));
  night(1);
  night(1, {"--reuse"});
  EXPECT_EQ(runbench({"resume", "out"}).code, 1);
  EXPECT_EQ(runbench({"history", "add", "out", "--db", "nightly.db"}).code, 0);
  EXPECT_EQ(runbench({"compare", "--history", "nightly.db", "out"}).code, 1);
  EXPECT_THAT(ran(), IsEmpty());
  EXPECT_EQ(entries(), 4);
}

TEST_F(Nightly, ARetriedNightReplacesItsEntry) {
  commit(trainer("v2", 100, "if rm $MACHINE/crash; then exit 1; fi"));
  quiet_nights(2);
  write("machine/crash", "");
  night(3);
  EXPECT_EQ(runbench({"resume", "out", "--retry-failed"}).code, 0);
  EXPECT_EQ(entries(), 3);
}

TEST_F(Nightly, AHistoryThatCannotBeKeptIsRefusedBeforeTheSweep) {
  write("notes.txt", "These are notes, and not a database.\n");
  const std::vector<std::pair<std::string, std::string>> rows{
      {"notes.txt", "not a database"},
      {"notes.txt/nightly.db", "notes.txt"},
      {"out/nightly.db", "inside the result directory"},  // Each night would be the first.
  };
  for (const auto& [file, message] : rows)
    EXPECT_THAT(refusal({suite, "--out", "out", "--history", file}), HasSubstr(message));
  EXPECT_THAT(ran(), IsEmpty());
}

TEST_F(Nightly, OtherCommandsRecordNothingInTheSuitesHistory) {
  write_suite("'{size}'", "history: ../nightly.db\nmatrix: {size: [100]}\n");
  EXPECT_EQ(runbench({"plan", suite}).code, 0);
  EXPECT_EQ(runbench({"doctor", suite}).code, 0);
  EXPECT_EQ(runbench({"tune", suite, "--max", "size=1..2", "--out", "tuned"}).code, 0);
  EXPECT_EQ(runbench({"resume", "tuned"}).code, 0);
  EXPECT_FALSE(fs::exists(path("nightly.db")));
  sweep({}, 0);
  EXPECT_EQ(entries(), 1);
}

}  // namespace
}  // namespace runbench::test
