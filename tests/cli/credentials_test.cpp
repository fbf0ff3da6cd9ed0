// Every credential here is made up, and holds the word FAKE.
#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

class SharedFiles : public ShellJobs {
 protected:
  /// Two cases whose credentials end in `suffix`. The second prints one of them and fails.
  Words sweep(const std::string& suffix, const Words& flags) const {
    return job(R"sh(
      echo "$* $PGPASSWORD" >> seen; echo "tps: 100 with $3"; echo "tps: 100 with $3"
      case $1 in *bad*) [ -e fixed ] || { echo "RuntimeError: 401 for $3"; exit 1; } ;; esac)sh",
               flags + Words{"--env", "PGPASSWORD=FAKE-a" + suffix, "--matrix",
                             "data=https://u:FAKE-b" + suffix + "@good.example,https://u:FAKE-c" +
                                 suffix + "@bad.example"},
               {"{data}", "--api-key", "FAKE-d" + suffix, "--password=two FAKE-e" + suffix,
                "--max_new_tokens=7", "--pad_token", "padding"});
  }

  void expect_clean(const Words& call) {
    const Finished finished = runbench(call);
    EXPECT_NE(finished.code, 2) << finished.err;
    EXPECT_THAT(finished.out + finished.err, Not(HasSubstr("FAKE"))) << formats::join(call, " ");
  }

  void expect_clean_reports_of(const std::string& results) {
    for (const char* format : {"terminal", "json", "csv", "markdown", "junit", "html", "series"}) {
      expect_clean({"report", results, "--format", format});
      expect_clean({"compare", results, results, "--format", format});
    }
    expect_clean({"baseline", results});
    expect_clean({"history", "add", results, "--db", "h.db"});
    EXPECT_EQ(execute({"grep", "-c", "FAKE", "h.db"}).out, "0\n");
  }
};

TEST_F(SharedFiles, HoldNoCredential) {
  env["HF_ENDPOINT"] = "https://hub.example/?token=FAKE-f1";
  expect_clean(sweep("1", {"--dry-run"}));
  expect_clean(sweep("1", {"--follow"}));
  expect_clean_reports_of("out");
  expect_clean({"parse", "out", "--explain", "--format", "json"});
  EXPECT_THAT(formats::split_list(
                  execute({"sh", "-c", "grep -rl FAKE out | sed 's|.*/||' | sort -u"}).out, "\n"),
              ElementsAre("train.log"));
  EXPECT_THAT(execute({"find", "out"}).out, Not(HasSubstr("FAKE")));

  const Value settings = read_json("out/results.json")["cases"].list().at(0)["settings"];
  EXPECT_EQ(settings["--api-key"], "<hidden>");
  EXPECT_EQ(settings["--max_new_tokens"], "7");
  EXPECT_EQ(settings["--pad_token"], "padding");
}

TEST_F(SharedFiles, HoldNoShortPasswordThatALogRepeats) {
  env["DB_PASSWORD"] = "z9";
  const Value results =
      json_of(job(R"(echo "RuntimeError: '$2' and $DB_PASSWORD fail in abc.py, abcd"; exit 1)", {},
                  {"--password", "abc"}),
              3);
  EXPECT_THAT(run_of(results)["failure"]["message"].text(),
              HasSubstr("'<hidden>' and <hidden> fail in abc.py, abcd"));
}

TEST_F(SharedFiles, HoldNoPasswordThatOnlyItsProgramMarks) {
  const Words arguments{"mysql",     "-pFAKE1",   "sshpass", "-p",   "FAKE 2",
                        "srun",      "-p",        "gpu",     "--db", "a/FAKE3@x",
                        "org/m@rev", "redis-cli", "--tls",   "-a",   "{pw}"};
  json_of(job(R"(echo "$*" >> seen; echo tps: 1; [ -e fixed ] || { echo "Error: $*"; exit 1; })",
              {"--matrix", "pw=FAKE4"}, arguments),
          3);
  EXPECT_EQ(execute({"grep", "-rl", "--exclude=train.log", "FAKE", "out"}).out, "");
  write("fixed", "");
  const Value results = json_of({"resume", "out", "--retry-failed"});
  EXPECT_THAT(lines("seen"),
              AllOf(testing::SizeIs(2), testing::Each(formats::replaced(
                                            formats::join(arguments, " "), "{pw}", "FAKE4"))));
  EXPECT_THAT(results["cases"].list().at(0)["settings"]["command"].text(),
              HasSubstr("srun -p gpu org/m@rev"));
  expect_clean_reports_of("out");
}

TEST_F(SharedFiles, HoldNoPasswordThatOnlyItsPositionMarks) {
  for (const char* command :
       {"curl -uann:FAKE1 x", "smbclient -U ann%FAKE2", "htpasswd -b f ann FAKE3",
        "mc alias set --api S3v4 s http://h id FAKE4"}) {
    for (const Words& arguments : {formats::split_list(command, " "), Words{command}}) {
      json_of(job(R"(echo "$*" > seen; echo tps: 1)", {}, arguments));
      EXPECT_THAT(lines("seen"), ElementsAre(command));
      EXPECT_EQ(execute({"grep", "-rl", "FAKE", "out"}).out, "") << command;
      execute({"rm", "-r", "out"});
    }
  }
}

TEST_F(SharedFiles, HoldNoBareArgumentThatAVariableOrASettingMarks) {
  env["PGPASSWORD"] = "FAKE-one";
  env["DATABASE_URL"] = "postgres://ann:FAKE-two@db.example/x";
  const Words arguments{"{who}",   "FAKE-two", "--opts", "WANDB.KEY",
                        "FAKE-3x", "DATA.KEY", "article"};
  json_of(job(R"(echo "$*" >> seen; echo "tps: 1 $*"; test -e fixed)", {"--matrix", "who=FAKE-one"},
              arguments),
          3);
  EXPECT_EQ(execute({"grep", "-rl", "--exclude=train.log", "FAKE", "out"}).out, "");
  EXPECT_THAT(runbench({"report", "out", "--format", "json"}).out, HasSubstr("article"));
  env.erase("PGPASSWORD");
  env.erase("DATABASE_URL");
  write("fixed", "");
  json_of({"resume", "out", "--retry-failed"});
  EXPECT_THAT(lines("seen"),
              AllOf(testing::SizeIs(2),
                    testing::Each("FAKE-one FAKE-two --opts WANDB.KEY FAKE-3x DATA.KEY article")));
  expect_clean_reports_of("out");
  expect_clean({"parse", "out", "--explain"});
}

TEST_F(SharedFiles, HoldNoShortOrNumericPasswordThatAVariableMarks) {
  env["MY_PW"] = "9731975";
  env["DB_PASSWORD"] = "8642864";
  const Words arguments{"FAKE", "9731975", "8642864", "login ann FAKE", "FAKES", "1024"};
  json_of(job(R"(echo "$*" >> seen; echo "tps: 1 $*"; test -e fixed)",
              {"--env", "SQL_PASSWORD=FAKE"}, arguments),
          3);
  EXPECT_EQ(execute({"grep", "-rlwE", "--exclude=train.log", "FAKE|9731975|8642864", "out"}).out,
            "");
  EXPECT_THAT(runbench({"report", "out", "--format", "json"}).out, HasSubstr("FAKES 1024"));
  write("fixed", "");
  env["SQL_PASSWORD"] = "FAKE";
  json_of({"resume", "out", "--retry-failed"});
  EXPECT_THAT(lines("seen"),
              AllOf(testing::SizeIs(2), testing::Each(formats::join(arguments, " "))));
}

TEST_F(SharedFiles, HoldNoNumericTokenButKeepCounts) {
  env["MY_TOKEN"] = "97319";
  env["VENDOR_KEY"] = "8642864";
  env["MAX_TOKENS"] = "512";
  env["BATCH_TOKEN"] = "4096";
  const Words arguments{"97319", "8642864", "7531", "512", "4096"};
  json_of(job(R"(echo "$*" >> seen; echo "tps: 1")", {"--env", "OUR_TOKEN=7531"}, arguments));
  EXPECT_EQ(execute({"grep", "-rlE", "(^|[ \"])(97319|8642864|7531)([ \"]|,?$)", "out"}).out, "");
  EXPECT_THAT(runbench({"report", "out", "--format", "json"}).out, HasSubstr("<hidden> 512 4096"));
  EXPECT_THAT(lines("seen"), ElementsAre(formats::join(arguments, " ")));
}

TEST_F(SharedFiles, AStoredSuitePassesTheValuesOfSecretVariables) {
  env["MY_SECRET"] = "FAKE-value";
  json_of(job(R"(echo "$*" >> seen; echo "tps: 1")", {}, {"FAKE-value", "a FAKE-value", "${key}"}));
  json_of({"run", "out/suite.json", "--out", "again"});
  write("copy.json", read("again/suite.json"));
  json_of({"run", "copy.json", "--out", "copied"});
  EXPECT_THAT(lines("seen"),
              AllOf(testing::SizeIs(3), testing::Each("FAKE-value a FAKE-value ${key}")));
  EXPECT_EQ(execute({"grep", "-rl", "FAKE", "again"}).out, "");
  env.erase("MY_SECRET");
  EXPECT_THAT(refusal({"run", "out/suite.json", "--out", "third"}),
              HasSubstr("MY_SECRET, which is not set"));
}

TEST_F(SharedFiles, ShellTextInASuiteKeepsItsOwnVariables) {
  write("suite.json",
        R"({"plugin": "command", "options": {"metrics": {"throughput": "tps: ([0-9]+) *"},
      "command": ["sh", "-c", "OWN_KEY=7; echo tps: ${OWN_KEY}"]}})");
  EXPECT_EQ(json_of({"run", "suite.json"})["cases"].list().at(0)["metrics"]["throughput"]["value"],
            7);
}

TEST_F(SharedFiles, ASuitesOwnReferenceToASecretReachesTheJobAsItIs) {
  write("suite.yaml", R"(plugin: command
options:
  metrics: {throughput: 'tps: ([0-9]+)'}
  command: [sh, -c, 'echo "$1" ${SOME_TOKEN} >>seen; echo tps: 1', sh, '${SOME_TOKEN}']
)");
  json_of({"run", "suite.yaml", "--out", "unset"});
  env["SOME_TOKEN"] = "FAKE;value";
  json_of({"run", "suite.yaml", "--out", "out"});
  json_of({"run", "out/suite.json", "--out", "again"});
  EXPECT_THAT(lines("seen"),
              ElementsAre("${SOME_TOKEN}", "${SOME_TOKEN} FAKE;value", "${SOME_TOKEN} FAKE;value"));
}

TEST_F(SharedFiles, AStoredSuiteTellsASecretsValueFromTheSuitesOwnReference) {
  env["SOME_TOKEN"] = "FAKE;value";
  write("suite.yaml", R"(plugin: command
options:
  metrics: {throughput: 'tps: ([0-9]+)'}
  command: [sh, -c, 'echo "$1" ${SOME_TOKEN} >>seen; echo tps: 1', sh, 'FAKE;value']
)");
  json_of({"run", "suite.yaml", "--out", "out"});
  json_of({"run", "out/suite.json", "--out", "again"});
  json_of({"run", "again/suite.json", "--out", "third"});
  EXPECT_THAT(lines("seen"), AllOf(testing::SizeIs(3), testing::Each("FAKE;value FAKE;value")));
  EXPECT_EQ(execute({"grep", "-rl", "FAKE", "out", "again", "third"}).out, "");
  env.erase("SOME_TOKEN");
  EXPECT_THAT(refusal({"run", "out/suite.json"}), HasSubstr("needs the variable SOME_TOKEN"));
}

TEST_F(SharedFiles, ResumeStillPassesTheCredentialsOn) {
  json_of(sweep("1", {}), 3);
  write("fixed", "");
  json_of({"resume", "out", "--retry-failed"});
  EXPECT_THAT(lines("seen").at(1), AllOf(HasSubstr("FAKE-c1"), HasSubstr("FAKE-a1")));
  EXPECT_EQ(lines("seen").at(2), lines("seen").at(1));
}

TEST_F(SharedFiles, TheStoredSuiteAndScriptStillPassTheCredentialsOn) {
  write("fixed", "");
  json_of(job("echo \"$*\" >> seen; echo tps: 1", {}, {"--password=it's FAKE $1", "--pwd", "a_b"}));
  json_of({"run", "out/suite.json", "--out", "again"});
  EXPECT_EQ(execute({"sh", "-c", "sh out/runs/*/1/command.sh"}).code, 0);
  EXPECT_THAT(lines("seen"),
              AllOf(testing::SizeIs(3), testing::Each("--password=it's FAKE $1 --pwd a_b")));
  EXPECT_EQ(execute({"grep", "-rlE", "FAKE|a_b", "out", "again"}).out, "");
  EXPECT_EQ(execute({"sh", "-c", "stat -c %a ~/.local/state/runbench/credentials"}).out, "700\n");
}

TEST_F(SharedFiles, HoldNoCredentialThatOnlyAParameterMarks) {
  json_of(job("echo $1 >> seen; echo got $1 tps: 1; test -e fixed",
              {"--matrix", "hf_token=FAKE1x2y3z"}, {"{hf_token}"}),
          3);
  write("fixed", "");
  json_of({"resume", "out", "--retry-failed"});
  EXPECT_EQ(execute({"sh", "-c", "sh out/runs/*/1/command.sh"}).code, 0);
  EXPECT_THAT(lines("seen"), AllOf(testing::SizeIs(3), testing::Each("FAKE1x2y3z")));
  EXPECT_EQ(execute({"grep", "-rl", "--exclude=train.log", "FAKE", "out"}).out, "");
  expect_clean({"parse", "out", "--explain"});
}

TEST_F(SharedFiles, RunsAreReusedOnlyWithTheSameCredential) {
  write("fixed", "");
  json_of(sweep("1", {}));
  json_of(sweep("1", {"--reuse"}));
  EXPECT_THAT(lines("seen"), testing::SizeIs(2));
  json_of(sweep("2", {"--reuse"}));
  EXPECT_THAT(lines("seen"), testing::SizeIs(4));
}

TEST_F(SharedFiles, AnotherUserCanReadTheResultsButNotResumeThem) {
  const Value results = json_of(sweep("1", {}), 3);
  env["XDG_STATE_HOME"] = "/nonexistent";
  EXPECT_EQ(json_of({"parse", "out"}, 3)["cases"].list().at(0)["settings"],
            results["cases"].list().at(0)["settings"]);
  expect_clean_reports_of("out");
  const Finished resumed = runbench({"resume", "out", "--retry-failed"});
  EXPECT_EQ(resumed.code, 2);
  EXPECT_THAT(resumed.err, HasSubstr("export the credential as RUNBENCH_KEY_"));
  EXPECT_THAT(lines("seen"), testing::SizeIs(2));
}

TEST_F(SharedFiles, ASweepRunsWhereCredentialsCannotBeStored) {
  write("fixed", "");
  env["XDG_STATE_HOME"] = "/dev/null";
  json_of(sweep("1", {}));
  EXPECT_THAT(lines("seen").at(0), HasSubstr("FAKE-d1"));
}

TEST_F(SharedFiles, AChangedCredentialIsNoDifference) {
  write("fixed", "");
  json_of(sweep("1", {"--out", "base"}));
  const Value comparison = json_of(sweep("2", {"--baseline", "base"}))["comparison"];
  EXPECT_THAT(column(comparison["cases"], "verdict"), ElementsAre("same", "same"));
  for (const Value& judged : comparison["cases"].list())
    EXPECT_THAT(judged["differences"].list(), IsEmpty());
}

TEST_F(SharedFiles, CasesThatDifferOnlyInACredentialStayApart) {
  const Value results =
      json_of(job("echo tps: 1", {"--matrix", "who=FAKE-one,FAKE-two"}, {"--hf_token={who}"}));
  EXPECT_THAT(column(results["cases"], "id"), ElementsAre("who=<hidden>", "who=<hidden> #2"));
}

TEST_F(SharedFiles, SuchCasesKeepTheirIdsWhenTheMatrixIsReordered) {
  const auto sweep_of = [&](const std::string& values, const Words& flags) {
    return job("case $1 in *one) echo tps: 100 ;; *) echo tps: 50 ;; esac",
               flags + Words{"--matrix", "who=" + values}, {"--hf_token={who}"});
  };
  json_of(sweep_of("FAKE-one,FAKE-two", {"--out", "base"}));
  const Value results = json_of(sweep_of("FAKE-two,FAKE-one", {"--baseline", "base"}));
  EXPECT_THAT(column(results["comparison"]["cases"], "verdict"), ElementsAre("same", "same"));
}

// Release 0.1 stored the credentials in every file, and in the name of the case's directory.
TEST_F(SharedFiles, HoldNoneOfTheCredentialsInOldResults) {
  const Words call =
      job("echo tps: $2; echo tps: $2; [ $2 = 1 ] || { echo RuntimeError: $1; exit 1; }",
          {"--matrix", "plain=SOMETHING", "--matrix", "n=1,2"}, {"{plain}", "{n}"});
  json_of(call, 3);
  write("old.json", runbench({"baseline", "out"}).out);
  json_of({"run", "out/suite.json", "--out", "out", "--baseline", "old.json"});
  ASSERT_EQ(execute({"sh", "-c", R"sh(
    rename='s/plain/hf_token/g; s/SOMETHING/FAKE-old/g'
    find out old.json -type f -exec sed -i "$rename" {} +
    for folder in out/runs/*; do mv $folder $(echo $folder | sed "$rename"); done)sh"})
                .code,
            0);
  for (const char* results : {"out", "out/results.json", "old.json"})
    expect_clean_reports_of(results);
  expect_clean({"parse", "out", "--explain", "--format", "json"});
  EXPECT_THAT(runbench({"report", "out", "--format", "series"}).out, HasSubstr("throughput"));
}

TEST_F(SharedFiles, HoldNoneOfTheCredentialsInAnOldHistory) {
  for (int night = 0; night < 8; ++night) {
    const std::string speed = night < 4 ? "100" : "50";
    json_of(job("echo tps: $2", {"--matrix", "plain=SOMETHING"},
                {"{plain}", speed, "--note=" + speed}));
    ASSERT_EQ(runbench({"history", "add", "out", "--db", "h.db"}).code, 0);
  }
  ASSERT_EQ(execute({"python3", "-c", R"py(
import sqlite3
sqlite3.connect("h.db").executescript("""
  UPDATE cases SET name = 'hf_token=FAKE-a', params = '{"hf_token": "FAKE-a"}';
  UPDATE settings SET json = replace(json, '"--note":"', '"--api-key":"FAKE-');""")
)py"})
                .code,
            0);
  for (const char* format : {"terminal", "json", "html"})
    expect_clean({"history", "show", "--db", "h.db", "--format", format});
  EXPECT_THAT(runbench({"history", "show", "--db", "h.db"}).out, HasSubstr("job.sh SOMETHING 50"));
}

TEST_F(SharedFiles, ABareLogsLinesAreQuotedWithoutCredentials) {
  write("job.log", "tps: 5 --hf_token=FAKE-a\nOSError: cannot get https://u:FAKE-b@a.example\n");
  for (const char* format : {"terminal", "html", "junit"}) {
    expect_clean({"parse", "--plugin", "command", "--metric", "throughput=tps: (\\S+)", "job.log",
                  "--explain", "--format", format});
  }
}

}  // namespace
}  // namespace runbench::test
