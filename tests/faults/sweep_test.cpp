#include <csignal>
#include <random>

#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

class Faults : public ShellJobs {
 protected:
  /// Three cases that sign a ledger. The second does `mishap` too, the first time that it runs,
  /// with its own directory as $2/.. .
  Words three_cases(const std::string& mishap = ":", const Words& flags = {}) const {
    return job("echo $1 >> ledger; echo tps: $1; [ $1 != 2 ] || [ -e once ] || { touch once; " +
                   mishap + "; }",
               Words{"--matrix", "i=1,2,3"} + flags, {"{i}", "{run_dir}"});
  }

  /// Runs runbench from a shell, after `prelude`.
  Finished runbench_after(const std::string& prelude, const Words& arguments) {
    return execute(Words{"sh", "-c", prelude + "; exec \"$@\"", "sh", build_path("bin/runbench")} +
                   arguments);
  }

  void expect_resume_completes(const Words& ledger, const std::string& directory = "out") {
    EXPECT_EQ(column(json_of({"resume", directory})["cases"], "status"), Words(3, "ok"));
    EXPECT_EQ(lines("ledger"), ledger);
  }

  /// How many of a case's tries exited with 0, whatever runbench made of them.
  int clean_exits(const fs::path& tries) const {
    int count = 0;
    for (const fs::directory_entry& entry : fs::directory_iterator(tries)) {
      const Value exit = read_json(entry.path() / "train.exit.json");
      if (exit["code"] == 0 && exit["signal"] == 0) ++count;
    }
    return count;
  }
};

// Each case kills runbench once, and then races the supervisor to its own end. Either may win.
TEST_F(Faults, HoweverAKillAndAJobsEndFallEachCaseFinishesOnce) {
  constexpr int kCases = 16;
  std::mt19937 random(1);
  Words spins;
  for (std::size_t i = 0; i < kCases; ++i) spins.push_back(std::to_string(i * 50 + random() % 50));
  Words call =
      job(R"sh(
    echo $$ >> pids; echo tps: 1
    [ -e "killed-$1" ] && exit
    touch "killed-$1"; kill -9 "$(cat runbench.pid)"
    i=0; while [ $i -lt $1 ]; do i=$((i + 1)); done)sh",
          {"--no-telemetry", "--matrix", "spins=" + formats::join(spins, ",")}, {"{spins}"});
  for (int session = 0; session < kCases; ++session) {
    ASSERT_EQ(runbench_after("echo $$ > runbench.pid", call).code, 128 + SIGKILL);
    call = {"resume", "out"};
  }
  EXPECT_EQ(column(json_of(call)["cases"], "status"), Words(kCases, "ok"));
  for (const std::string& count : spins) EXPECT_EQ(clean_exits(path("out/runs/spins=" + count)), 1);
  EXPECT_THAT(survivors("pids"), IsEmpty());
}

TEST_F(Faults, AJobThatAnswersSigtermWithSuccessHasNotFinished) {
  const Words call =
      three_cases("trap 'exit 0' TERM; kill -9 $(cat runbench.pid); while :; do sleep 0.01; done");
  EXPECT_EQ(runbench_after("echo $$ > runbench.pid", call).code, 128 + SIGKILL);
  expect_resume_completes({"1", "2", "2", "3"});
}

TEST_F(Faults, WithNoRoomToRecordItsEndTheJobIsDoneAgain) {
  const Finished run = runbench(three_cases("ln -s /dev/full \"$2/../train.exit.json.tmp\""));
  EXPECT_EQ(run.code, 3);
  EXPECT_THAT(run.err, HasSubstr("train.exit.json': No space"));
  fs::remove(path("out/runs/i=2/1/train.exit.json.tmp"));
  expect_resume_completes({"1", "2", "2", "3"});
}

TEST_F(Faults, ADirectoryThatIsMovedKeepsTheCurrentJob) {
  const Finished run = runbench(three_cases("mv out moved"));
  EXPECT_EQ(run.code, 3);
  EXPECT_THAT(run.err, HasSubstr("was moved or deleted"));
  expect_resume_completes({"1", "2", "3"}, "moved");
}

TEST_F(Faults, NoJobStartsOnceTheSweepIsDeleted) {
  for (const std::string victim : {"out", "out/sweep.json"}) {
    const Finished run = runbench(three_cases("rm -r " + victim));
    EXPECT_EQ(run.code, 3);
    EXPECT_THAT(run.err, HasSubstr("was moved or deleted"));
    EXPECT_THAT(lines("ledger"), ElementsAre("1", "2"));
    EXPECT_FALSE(fs::exists(path(victim)));
    fs::remove(path("ledger"));
    fs::remove(path("once"));
  }
}

TEST_F(Faults, APackedJobFinishesThoughItsNeighboursResultCannotBeStored) {
  const Words call = job(R"sh(
    echo $1 >> ledger; echo tps: 1
    case $1 in
      1) until grep -q 'waiting for 1 run' messages; do sleep 0.01; done ;;
      2) ln -s /dev/full "$2/../result.json" ;;
    esac)sh",
                         {"--matrix", "i=1,2,3", "--pack", "--devices", "0,1", "--gpus", "1"},
                         {"{i}", "{run_dir}"});
  EXPECT_EQ(runbench_after("exec 2>messages", call).code, 3);
  ASSERT_TRUE(fs::remove(path("out/runs/gpus=1,i=2/1/result.json")));
  EXPECT_THAT(column(json_of({"report", "out"}, 3)["cases"], "status"),
              ElementsAre("ok", "incomplete", "pending"));
}

TEST_F(Faults, APackedJobFinishesThoughItsNeighbourCannotBeJudged) {
  const Words sweep{"--matrix", "i=1,2", "--pack", "--devices", "0,1", "--gpus", "1"};
  json_of(job("echo tps: 100", sweep));
  fs::rename(path("out"), path("base"));
  ASSERT_EQ(runbench({"history", "add", "base", "--db", "h.db"}).code, 0);
  const Words call =
      job(R"sh(
    case $1 in
      1) until grep -q 'waiting for 1 run' messages; do sleep 0.01; done; echo tps: 100 ;;
      2) rm h.db; echo tps: 1 ;;
    esac)sh",
          sweep + Words{"--fail-fast", "--baseline", "base", "--history", "h.db"}, {"{i}"});
  EXPECT_EQ(runbench_after("exec 2>messages", call).code, 3);
  EXPECT_EQ(read_json("out/runs/gpus=1,i=1/1/result.json")["status"], "ok");
}

TEST_F(Faults, ALogThatHasLostItsEndGivesNoFigureAndItsRunIsDoneAgain) {
  json_of(three_cases("echo tps: 222; echo tps: 222"));
  const fs::path log = path("out/runs/i=2/1/train.log");
  fs::resize_file(log, fs::file_size(log) - 2);
  const Value run = run_of(json_of({"parse", "out"}, 3), 1);
  EXPECT_EQ(run["status"], "incomplete");
  EXPECT_THAT(run["failure"]["message"].text(), HasSubstr("only 23 of the 25 bytes"));
  EXPECT_EQ(run["steps"], 2);

  expect_resume_completes({"1", "2", "3"});
  fs::remove(path("out/runs/i=2/1/result.json"));
  expect_resume_completes({"1", "2", "3", "2"});
}

TEST_F(Faults, AnyVerbThatCannotWriteItsReportExitsWithThree) {
  json_of(three_cases());
  ASSERT_EQ(runbench({"history", "add", "out", "--db", "h.db"}).code, 0);
  for (const Words& call : {Words{"baseline", "out"}, Words{"plan", "out/suite.json"},
                            Words{"report", "out"}, Words{"history", "show", "--db", "h.db"}})
    EXPECT_EQ(runbench_after("exec >/dev/full", call).code, 3) << call.front();
  const Finished limited = runbench_after("ulimit -f 1", {"report", "out", "-o", "page.html"});
  EXPECT_EQ(limited.code, 3);
  EXPECT_THAT(limited.err, HasSubstr("page.html"));
}

TEST_F(Faults, CompressedLogsAreStillRead) {
  json_of(three_cases("echo CUDA out of memory.; exit 1"), 3);
  const Value before = json_of({"parse", "out"}, 3);
  execute({"xz", "out/runs/i=2/1/train.log"});
  execute({"find", "out", "-name", "*.log", "-exec", "gzip", "{}", "+"});
  EXPECT_EQ(json_of({"parse", "out"}, 3), before);

  const fs::path archive = path("out/runs/i=1/1/train.log.gz");
  fs::resize_file(archive, fs::file_size(archive) - 4);
  fs::remove(path("out/runs/i=3/1/train.log.gz"));
  const Value after = json_of({"parse", "out"}, 3);
  EXPECT_THAT(texts(run_of(after, 0)["warnings"]), Contains(HasSubstr("cut short")));
  EXPECT_THAT(texts(run_of(after, 2)["warnings"]), Contains(HasSubstr("train.log is gone")));
}

TEST_F(Faults, ADamagedResultIsReadAgainFromItsLog) {
  json_of(three_cases());
  for (const std::string& damage : Words{"", std::string(99, '\0'), "[]", R"({"format": 1})",
                                         R"({"format": 1, "status": "fine"})"}) {
    write("out/runs/i=2/1/result.json", damage);
    EXPECT_THAT(column(json_of({"report", "out"}, 3)["cases"], "status"),
                ElementsAre("ok", "incomplete", "ok"));
    expect_resume_completes({"1", "2", "3"});
  }
}

TEST_F(Faults, ADamagedComparisonIsMadeAgainAndOtherDamageIsNamed) {
  json_of(three_cases(":", {"--out", "base"}));
  fs::remove(path("ledger"));
  json_of(three_cases(":", {"--baseline", "base"}));
  write("out/comparison.json", "{\"form");
  EXPECT_THAT(refusal({"report", "out"}),
              AllOf(HasSubstr("comparison.json"), HasSubstr("runbench resume")));
  expect_resume_completes({"1", "2", "3"});
  EXPECT_FALSE(json_of({"report", "out"})["comparison"].is_null());

  write("out/baseline.json", "{\"form");
  EXPECT_THAT(runbench({"resume", "out"}).err, HasSubstr("baseline.json:1: error"));
  write("out/sweep.json", R"({"format": 1})");
  EXPECT_THAT(refusal({"resume", "out"}), HasSubstr("sweep.json: error: the file is damaged"));
  write("out/sweep.json", R"({"format": 1, "suite": {}, "cases": [{}]})");
  EXPECT_THAT(refusal({"resume", "out"}), HasSubstr("sweep.json: error: the file is damaged"));
}

TEST_F(Faults, WhatAnEditorLeftInAFileIsNamed) {
  json_of(three_cases());
  const std::string baseline = runbench({"baseline", "out"}).out;
  for (const auto& [text, hint] : std::map<std::string, std::string>{
           {"// Last night\n" + baseline, "no comments"},
           {"```json\n" + baseline + "```\n", "Markdown"},
           {baseline.substr(0, baseline.rfind('}')) + ",\n}", "remove the comma"}})
    EXPECT_THAT(refusal({"compare", write("base.json", text), "out"}), HasSubstr(hint));
  EXPECT_THAT(refusal({"plan", write("s.yaml", "```yaml\nplugin: command\n```\n")}),
              HasSubstr("Markdown"));
}

TEST_F(Faults, ARunOfANewerFormatIsRefusedAndLeftAsItIs) {
  const std::string newer = R"({"format": 2})";
  json_of(three_cases());
  const fs::path result = write("out/runs/i=2/1/result.json", newer);
  for (const char* command : {"report", "resume"})
    EXPECT_THAT(refusal({command, "out"}), HasSubstr("result.json: error: the file has format 2"));
  EXPECT_EQ(read(result), newer);

  fs::remove(result);
  write("out/runs/i=2/1/train.exit.json", newer);
  EXPECT_THAT(refusal({"resume", "out"}), HasSubstr("has format 2"));
  EXPECT_THAT(lines("ledger"), ElementsAre("1", "2", "3"));
}

}  // namespace
}  // namespace runbench::test
