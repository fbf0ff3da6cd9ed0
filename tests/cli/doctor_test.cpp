#include "cli/shell_jobs.hpp"
#include "formats/json.hpp"

namespace runbench::test {
namespace {

class Doctor : public Workspace {
 protected:
  /// Each finding of that level, as "topic: message".
  Words findings(const std::string& level, const Words& arguments, int code) {
    const Value diagnosis = json_of(Words{"doctor"} + arguments, code);
    Words found;
    for (const Value& finding : diagnosis["findings"].list()) {
      EXPECT_EQ(finding["hint"] == "", finding["level"] == "ok") << finding["message"].text();
      if (finding["level"] == level)
        found.push_back(finding["topic"].text() + ": " + finding["message"].text());
    }
    return found;
  }
};

TEST_F(Doctor, ASoundSuitePassesAndNothingIsStartedOrWritten) {
  write("job.sh", "touch ran");
  const Words suite{"--plugin", "command", "--metric", "a=(.)", "--", "sh", "job.sh"};
  EXPECT_THAT(findings("ok", suite, 0), Contains("suite: command plans 1 case"));
  EXPECT_FALSE(fs::exists(path("ran")));
  EXPECT_FALSE(fs::exists(path("runbench-results")));
  EXPECT_TRUE(fits_schema("diagnosis", formats::to_json(json_of({"doctor"}))));
  EXPECT_THAT(runbench({"doctor"}).out, AllOf(HasSubstr("0 problems"), HasSubstr("hint: run it")));
}

TEST_F(Doctor, NamesEveryProblemAtOnce) {
  write("file", "");
  EXPECT_THAT(
      findings("problem",
               {"--plugin", "command", "--gpus", "1", "--matrix", "program=none,nor-this", "--env",
                "A=$UNSET", "--baseline", "absent.json", "--out", "file/out", "--", "{program}"},
               2),
      ElementsAre(HasSubstr("variable UNSET"), HasSubstr("absent.json"),
                  "devices: nvidia-smi lists no device", HasSubstr("disk: cannot write")));
  EXPECT_THAT(
      findings("problem",
               {"--plugin", "command", "--matrix", "program=none,nor-this", "--", "{program}"}, 2),
      ElementsAre(HasSubstr("'none'"), HasSubstr("'nor-this'")));
  EXPECT_THAT(findings("problem", {"--plugin", "tft"}, 2),
              ElementsAre(HasSubstr("holds no train.py")));
}

TEST_F(Doctor, FindsMissingCodeThatRunWouldOnlyMeetLater) {
  const Words command{"--plugin", "command", "--", test_python()};
  EXPECT_THAT(findings("problem", command + Words{"trian.py"}, 2),
              ElementsAre(HasSubstr("'trian.py' does not exist")));
  EXPECT_THAT(findings("problem", command + Words{"-m", "no_such.train"}, 2),
              ElementsAre(HasSubstr("cannot import no_such")));
  EXPECT_THAT(findings("problem", command + Words{"-m", "json.tool"}, 0), IsEmpty());
  EXPECT_THAT(findings("warning", Words{"--setup", "true"} + command + Words{"made.py"}, 0),
              Contains(HasSubstr("'made.py'")));
}

TEST_F(Doctor, WarnsOfABusyDevice) {
  write("bin/nvidia-smi", read(source_path("tests/fixtures/nvidia-smi")));
  write("gpus.json", R"({"count": 1, "before": {"memory.used": "30000 MiB"}})");
  EXPECT_THAT(findings("warning", {}, 0), Contains(HasSubstr("device 0 is busy: 30000 MiB")));
}

TEST_F(Doctor, RefusesWhatRunWould) {
  write("notes/todo.txt", "");
  const auto job = [](const Words& flags) {
    return Words{"--plugin", "command"} + flags + Words{"--", "true"};
  };
  EXPECT_THAT(findings("problem", job({"--out", "notes"}), 2),
              ElementsAre(HasSubstr("holds no earlier results")));
  EXPECT_THAT(findings("problem", job({"--pack"}), 2),
              ElementsAre(HasSubstr("no devices to pack cases on")));
  runbench(job({"--out", "earlier"}));
  EXPECT_THAT(findings("problem", job({"--out", "earlier", "--report", "junit=j"}), 0), IsEmpty());
  EXPECT_FALSE(fs::exists(path("j")));
  EXPECT_THAT(refusal(Words{"doctor"} + job({"--report", "junti=j"})), HasSubstr("'junit'"));
}

TEST_F(Doctor, ChecksTheScriptOfEveryCase) {
  write("a.py", "");
  EXPECT_THAT(findings("problem",
                       {"--plugin", "command", "--matrix", "script=a.py,b.py", "--", test_python(),
                        "-u", "-O", "{script}"},
                       2),
              ElementsAre(HasSubstr("'b.py' does not exist")));
}

}  // namespace
}  // namespace runbench::test
