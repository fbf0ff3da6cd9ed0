#include "cli/shell_jobs.hpp"
#include "formats/json.hpp"

namespace runbench::test {
namespace {

class ResultDirectory : public ShellJobs {
 protected:
  Words files_holding(const std::string& text) const {
    Words found;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path("out"))) {
      if (entry.is_regular_file() && read(entry.path()).find(text) != std::string::npos)
        found.push_back(entry.path().filename());
    }
    return found;
  }
};

TEST_F(ResultDirectory, RefusesASecondRunbench) {
  const Words sweep = job("touch started; until [ -e go ]; do sleep 0.01; done; echo tps: 1");
  Running first = start_runbench(sweep);
  ASSERT_TRUE(eventually([&] { return fs::exists(path("started")); }));
  EXPECT_THAT(refusal(sweep), HasSubstr("in use by another runbench"));
  EXPECT_THAT(refusal({"resume", "out"}), HasSubstr("in use by another runbench"));
  write("go", "");
  EXPECT_EQ(first.wait().code, 0);
  EXPECT_FALSE(fs::exists(path("out.1")));
}

TEST_F(ResultDirectory, MovesEarlierResultsAsideAndRefusesOtherFiles) {
  for (const char* value : {"1", "2", "3"})
    json_of(job("echo tps: $1", {"--out", "out/"}, {value}));
  EXPECT_EQ(read("out.1/runs/default/1/train.log"), "tps: 1\n");
  EXPECT_EQ(read("out.2/runs/default/1/train.log"), "tps: 2\n");
  EXPECT_EQ(read("out/runs/default/1/train.log"), "tps: 3\n");

  write("thesis/draft.tex", "");
  EXPECT_THAT(refusal(job("echo tps: 1", {"--out", "thesis"})), HasSubstr("is not empty"));
  EXPECT_EQ(std::distance(fs::directory_iterator(path("thesis")), {}), 1);
}

TEST_F(ResultDirectory, ByDefaultIsNamedForTheTimeAndPlugin) {
  const Words call{"run", "--plugin", "command", "--", "true"};
  const std::string first = json_of(call)["directory"].text();
  EXPECT_THAT(first, ::testing::ContainsRegex("/runbench-results/[0-9]{8}T[0-9]{6}Z-command$"));
  EXPECT_NE(json_of(call)["directory"].text(), first);
}

TEST_F(ResultDirectory, AnAwkwardParameterIsOneWordAndStaysInside) {
  const Words values{"two words",
                     "it's \"so\"",
                     "$(touch pwned) `touch pwned`",
                     "a\nb",
                     "../../../../escaped",
                     "..",
                     "",
                     "{port}",
                     "*",
                     std::string(400, 'x'),
                     "é,=%"};
  const Value suite = Value::Map{
      {"plugin", "command"},
      {"options",
       Value::Map{{"command", Value::List{"sh", "-c", R"(printf '%s|%s|%s' "$#" "$1" "$SAME")",
                                          "sh", "{value}"}}}},
      {"env", Value::Map{{"SAME", "{value}"}}},
      {"matrix", Value::Map{{"value", Value::List(values.begin(), values.end())}}}};
  write("suite.json", formats::to_json(suite));
  const Value results = json_of({"run", "suite.json", "--out", "out"});

  for (std::size_t i = 0; i < values.size(); ++i) {
    const fs::path run = path("out") / run_of(results, i)["directory"].text();
    const std::string wanted = "1|" + values[i] + '|' + values[i];
    EXPECT_EQ(run.lexically_normal().parent_path().parent_path(), path("out/runs"));
    EXPECT_EQ(read(run / "train.log"), wanted);
    EXPECT_EQ(execute({run / "command.sh"}).out, wanted);
  }
  Words beside;
  for (const fs::directory_entry& entry : fs::directory_iterator(path()))
    beside.push_back(entry.path().filename());
  EXPECT_THAT(beside, ::testing::UnorderedElementsAre("bin", "out", "suite.json"));
}

TEST_F(ResultDirectory, SecretsReachTheJobButNoFileOfOurs) {
  env["HF_TOKEN"] = "hf_inherited";
  env["TOKENIZER_PATH"] = "/models/tokenizer";
  write("suite.yaml", R"(
plugin: command
env: {WANDB_API_KEY: s3cr3t-in-suite}
options:
  command: [sh, -c, 'echo "$HF_TOKEN $WANDB_API_KEY $DB_PASSWORD $1" | tee -a seen; exit 1', sh, --token=hf_inherited]
)");
  const Finished run =
      runbench({"suite.yaml", "--out", "out", "--env", "DB_PASSWORD=pa$$word-flag"});
  EXPECT_THAT(lines("seen"),
              ElementsAre("hf_inherited s3cr3t-in-suite pa$$word-flag --token=hf_inherited"));
  for (const char* secret : {"hf_inherited", "s3cr3t", "word-flag"}) {
    EXPECT_THAT(files_holding(secret), ElementsAre("train.log")) << secret;  // The job printed it.
    EXPECT_THAT(run.out + run.err + runbench({"plan", "suite.yaml"}).out, Not(HasSubstr(secret)));
  }
  EXPECT_EQ(read_json("out/provenance.json")["environment"]["TOKENIZER_PATH"], "/models/tokenizer");

  EXPECT_THAT(refusal({"resume", "out", "--retry-failed"}),
              HasSubstr("needs the variable DB_PASSWORD"));
  env.insert({{"DB_PASSWORD", "second"}, {"WANDB_API_KEY", "third"}});
  runbench({"resume", "out", "--retry-failed"});
  execute({path("out/runs/default/1/command.sh")});
  EXPECT_THAT(lines("seen"),
              ElementsAre(::testing::_, "hf_inherited third second --token=hf_inherited",
                          "hf_inherited third second --token=hf_inherited"));
}

TEST_F(ResultDirectory, SecretsAreFoundInWrappersAndCutLinesButRenameNothing) {
  env.insert({{"API_TOKEN", "0123456789abcdefghijklmnopqrstuvwxyz"},
              {"CACHE_KEY", "nightly"},
              {"HF_APIKEY", "unmarked"}});
  runbench(job("echo $WANDB_API_KEY > seen; printf '%0280d %s' 0 $API_TOKEN; exit 1",
               {"--wrap", "env WANDB_API_KEY=in-wrapper", "--out", "out/nightly"}));
  EXPECT_EQ(read("seen"), "in-wrapper\n");
  EXPECT_THAT(files_holding("in-wrapper") + files_holding("unmarked"), IsEmpty());
  EXPECT_THAT(files_holding("0123456789"), ElementsAre("train.log"));
  EXPECT_THAT(runbench({"parse", "out/nightly", "--format", "json"}).out,
              AllOf(HasSubstr("failed"), Not(HasSubstr("0123456789"))));
}

TEST_F(ResultDirectory, RecordsTheMachineTheCommitAndThePackages) {
  write("project/train.py", "print('tps: 1')\n");
  write("site/demo_package-1.2.dist-info/METADATA", "Name: demo-package\nVersion: 1.2\n");
  const Finished commit =
      execute({"sh", "-c",
               "cd project && git init -q && git add . && git -c user.name=test -c "
               "user.email=test@example.invalid commit -qm one && git rev-parse HEAD"});
  env["NCCL_ALGO"] = "Ring";
  env["UNRELATED"] = "1";
  const Words call{
      "run", "--plugin", "command",         "--env", "PYTHONPATH=" + path("site").string(),
      "--",  "python3",  "project/train.py"};

  const Value provenance = json_of(call)["provenance"];
  EXPECT_EQ(provenance["git"]["commit"].text() + '\n', commit.out);
  EXPECT_EQ(provenance["git"]["dirty"], false);
  EXPECT_EQ(provenance["host"]["name"].text() + '\n', execute({"uname", "-n"}).out);
  EXPECT_GE(provenance["host"]["cores"].integer(), 1);
  EXPECT_EQ(provenance["python"]["packages"]["demo-package"], "1.2");
  EXPECT_EQ(provenance["environment"]["NCCL_ALGO"], "Ring");
  EXPECT_TRUE(provenance["environment"]["UNRELATED"].is_null());

  write("project/train.py", "print('tps: 2')\n");
  EXPECT_EQ(json_of(call)["provenance"]["git"]["dirty"], true);
  EXPECT_TRUE(json_of(job("echo tps: 1"))["provenance"]["python"].is_null());
}

TEST_F(ResultDirectory, CanBeReadAgainWithAMendedPattern) {
  json_of(job("echo rate=8"), 3);
  EXPECT_EQ(run_of(json_of({"parse", "out"}, 3))["failure"]["kind"], "no_metrics");
  const Value fixed =
      json_of({"parse", "--plugin", "command", "--metric", "throughput=rate=(\\d+)", "out"});
  EXPECT_EQ(run_of(fixed)["metrics"]["throughput"]["value"], 8);
}

TEST_F(ResultDirectory, OpensWithAnInvalidKeyThatRelease01StoredUnchecked) {
  ASSERT_EQ(runbench(job("echo tps: 7")).code, 0);
  const Value sweep = formats::read_json(path("out/sweep.json"));
  const auto store_with = [&](const char* key, const Value& value) {
    Value edited = sweep;
    edited.edit("suite").set(key, value);
    write("out/sweep.json", formats::to_json(edited));
  };
  const std::string report = runbench({"report", "out"}).out;
  for (const char* key : {"strict", "subset", "ignore", "history"}) {
    store_with(key, Value::Map{{"maybe", 1}});
    EXPECT_EQ(runbench({"report", "out"}).out, report) << key;
    EXPECT_EQ(runbench({"resume", "out"}).code, 0) << key;
  }
  store_with("repeat",
             "maybe");  // Every release checked this key, and its default would hide runs.
  EXPECT_THAT(refusal({"report", "out"}), HasSubstr("'maybe'"));
}

TEST_F(ResultDirectory, OfANewerFormatIsRefusedByItsVersion) {
  write("out/sweep.json", R"({"format": 2})");
  EXPECT_THAT(refusal({"report", "out"}), HasSubstr("has format 2"));
}

}  // namespace
}  // namespace runbench::test
