#include "formats/text.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

constexpr const char* kSweep = R"(plugin: command
options:
  command: [echo, "--batch={batch}", "{amp}"]
matrix:
  batch: [512, 2048]
  amp: {fp32: [], mixed: [--use_amp, --scale, 1.0]}
exclude: [{batch: 2048, amp: fp32}]
)";

class Suites : public Workspace {
 protected:
  Value plan(const std::string& suite, const Words& flags = {}) {
    write("s.yaml", suite);
    return json_of(Words{"plan", "s.yaml"} + flags);
  }

  Words command_lines(const std::string& suite, const Words& flags = {}) {
    Words found;
    const Value planned = plan(suite, flags);
    for (const Value& point : planned["cases"].list())
      found.push_back(formats::join(texts(point["commands"].list()[0]["argv"]), " "));
    return found;
  }
};

TEST_F(Suites, ExpandInOrderWithLabelsAndExclusions) {
  EXPECT_THAT(command_lines(kSweep),
              ElementsAre("echo --batch=512", "echo --batch=512 --use_amp --scale 1.0",
                          "echo --batch=2048 --use_amp --scale 1.0"));
  EXPECT_THAT(column(plan(kSweep)["cases"], "id"),
              ElementsAre("amp=fp32,batch=512", "amp=mixed,batch=512", "amp=mixed,batch=2048"));
  EXPECT_FALSE(fs::exists(path("runbench-results")));
}

TEST_F(Suites, FlagsOverrideTheFile) {
  EXPECT_THAT(command_lines(kSweep, {"--only", "amp=fp32"}), ElementsAre("echo --batch=512"));
  EXPECT_THAT(command_lines(kSweep, {"--set", "batch=8", "--matrix", "amp=mixed"}),
              ElementsAre("echo --batch=8 --use_amp --scale 1.0"));
  EXPECT_THAT(
      command_lines(kSweep, {"--only", "amp=fp32", "--wrap", "nice -n 5", "--", "-v", "{batch}"}),
      ElementsAre("nice -n 5 echo --batch=512 -v 512"));
}

TEST_F(Suites, ZipAdvancesAxesTogether) {
  EXPECT_THAT(command_lines("plugin: command\noptions: {command: 'echo {a} {b} {c}'}\nmatrix: {a: "
                            "[1, 2], b: [x, y], c: [0.10, 1e-3]}\nzip: [a, c]\n"),
              ElementsAre("echo 1 x 0.10", "echo 1 y 0.10", "echo 2 x 1e-3", "echo 2 y 1e-3"));
}

TEST_F(Suites, BracesThatAreNoPlaceholderPassThrough) {
  EXPECT_THAT(command_lines(R"(
plugin: command
options: {command: [echo, '{"a": {"b": 1}}', '${HOME}', '{{print}}', '{m.dim}', '{port}', '{run_dir}/x']}
matrix: {m: {small: {dim: 64}}}
)"),
              ElementsAre(R"(echo {"a": {"b": 1}} ${HOME} {print} 64 <port> <run_dir>/x)"));
}

TEST_F(Suites, SetTheJobsEnvironmentAndDirectory) {
  env.insert({{"OLD", "old"}, {"GONE", "here"}});
  write("suites/job/.keep", "");
  write("suites/s.yaml", R"(
plugin: command
cwd: job
env: {THREADS: "{n}", EXTENDED: "new:$EXTENDED", COPIED: "${OLD}$$", GONE: null}
setup: [touch ready]
matrix: {n: [4]}
options: {command: [sh, -c, 'ls; echo $THREADS $EXTENDED $COPIED ${GONE-unset} $PYTHONUNBUFFERED']}
)");
  json_of({"run", "suites/s.yaml", "--out", "out"});
  EXPECT_EQ(read("out/runs/n=4/1/train.log"), "ready\n4 new old$ unset 1\n");
  EXPECT_EQ(execute({path("out/runs/n=4/1/command.sh")}).out, "ready\n4 new old$ unset 1\n");
}

TEST_F(Suites, ResumeFindsTheHistoryThatTheSuiteNamedByARelativePath) {
  const std::string suite =
      "plugin: command\noptions: {command: [echo, 'tps: 100'], metrics: {throughput: 'tps: "
      "(\\S+)'}}\n";
  write("project/s.yaml", suite);
  ASSERT_EQ(runbench({"project/s.yaml", "--out", "project/base"}).code, 0);
  ASSERT_EQ(runbench({"history", "add", "project/base", "--db", "project/nightly.db"}).code, 0);
  write("project/s.yaml", suite + "baseline: base\nhistory: nightly.db\n");
  ASSERT_EQ(runbench({"project/s.yaml", "--out", "new"}).code, 0);
  const Finished resumed = runbench({"resume", "new"});
  EXPECT_EQ(resumed.code, 0) << resumed.err;
}

TEST_F(Suites, RepeatsGoRoundTheCases) {
  json_of({"run", "--plugin", "command", "--matrix", "x=a,b", "--repeat", "2", "--", "sh", "-c",
           "printf {x} >> ledger"});
  EXPECT_EQ(read("ledger"), "abab");
}

TEST_F(Suites, WarnThatAContainerIsOutsideTheTree) {
  write("s.yaml", kSweep);
  EXPECT_THAT(runbench({"plan", "s.yaml", "--wrap", "docker run --rm image"}).err,
              HasSubstr("'docker run' starts processes outside"));
  EXPECT_THAT(runbench({"plan", "s.yaml", "--wrap", "nsys profile"}).err,
              Not(HasSubstr("outside")));
}

TEST_F(Suites, AMistakeNamesItsPlaceItsValueAndAFix) {
  struct Row {
    std::string tail, place, message, hint;
  };
  const std::string head = "plugin: command\noptions:\n  command: [touch, started]\n";
  const std::vector<Row> rows{
      {"  warmop: 2", "4", "command has no option 'warmop'", "did you mean 'warmup'?"},
      {"  warmup: soon", "4", "expected a whole number or 'auto', found 'soon'", ""},
      {"  warmup: [1, 2]", "4", "found a list", "move it under 'matrix:'"},
      {"  parser: torchtitian", "4", "no plugin named 'torchtitian'", "did you mean 'torchtitan'?"},
      {"  metrics:\n    a: {pattern: '(x'}", "5", "the pattern '(x' is not valid", "RE2"},
      {"  metrics:\n    a: 'no group'", "5", "has 0 groups", "parentheses"},
      {"  metrics:\n    a:\n      pattern: (x)\n      summary: mode", "7", "unknown value 'mode'",
       "median, mean"},
      {"repeats: 3", "4", "a suite has no key 'repeats'", "did you mean 'repeat'?"},
      {"warmup: 3", "4", "no key 'warmup'", "under 'options:'"},
      {"repeat: 0", "4", "expected 1 or more, found '0'", ""},
      {"timeout: 5 fortnights", "4", "found '5 fortnights'", "30m"},
      {"matrix: {a: []}", "4", "axis 'a' has no values", ""},
      {"matrix:\n  a: [1,\n      1]", "6", "lists '1' twice", "'repeat'"},
      {"matrix: {a: [[1, 2]]}", "4", "found a list", "label"},
      {"matrix: {a: [1], b: [1, 2]}\nzip: [a, b]", "5", "'a' has 1 value, but 'b' has 2",
       "the same number"},
      {"matrix: {batch: [1, 2]}\nexclude: [{bacth: 1}]", "5", "no parameter 'bacth'",
       "did you mean 'batch'?"},
      {"matrix: {a: [1, 2]}\nexclude: [{a: 3}]", "5", "no case has a = '3'", "1, 2"},
      {"matrix: {a: [1]}\nexclude: [{a: 1}]", "5", "no case is left", "'exclude'"},
      {"matrix: {batch: [1]}\nenv: {B: '{bach}'}", "5", "unknown placeholder {bach}",
       "did you mean 'batch'?"},
      {"wrap: [{batch}]", "4", "found a map", "in quotes"},
      {"setup: make && make install", "4", "'&&' needs a shell", "sh, -c"},
      {"wrap: [no-such-profiler]", "4", "cannot find the program 'no-such-profiler'", "PATH"},
      {"cwd: nowhere", "4", "nowhere' does not exist", "relative path"},
      {"gates: {wall_tme: 5%}", "4", "no metric 'wall_tme'", "did you mean 'wall_time'?"},
      {"margin: 5", "4", "expected a percentage, found '5'", "2%"},
  };
  for (const Row& row : rows) {
    write("s.yaml", head + row.tail + '\n');
    EXPECT_THAT(refusal({"s.yaml"}), AllOf(HasSubstr("s.yaml:" + row.place + ": error: "),
                                           HasSubstr(row.message), HasSubstr(row.hint)))
        << row.tail;
  }
  EXPECT_FALSE(fs::exists(path("started")));
  EXPECT_FALSE(fs::exists(path("runbench-results")));
}

TEST_F(Suites, RulesKnowAValueInAnySpelling) {
  const std::string suite = R"(
plugin: command
options: {command: [echo, "{lr}", "{amp}"]}
matrix: {lr: [0, 1e-3, 1, high], amp: [true, false]}
exclude: [{lr: 0.001, amp: "on"}, {lr: [-0.0, high], amp: "no"}, {lr: 1.0}]
)";
  EXPECT_THAT(command_lines(suite),
              ElementsAre("echo 0 true", "echo 1e-3 false", "echo high true"));
  EXPECT_THAT(command_lines(suite, {"--only", "lr=high,0.0010"}),
              ElementsAre("echo 1e-3 false", "echo high true"));
  EXPECT_THAT(refusal({"plan", "s.yaml", "--only", "lr=yes"}), HasSubstr("no case has lr = 'yes'"));
}

TEST_F(Suites, AMistakeOnTheCommandLineIsRefusedToo) {
  write("s.yaml", kSweep);
  const std::vector<std::pair<Words, std::string>> rows{
      {{}, "nothing to do"},
      {{"resum", "out"}, "did you mean 'resume'?"},
      {{"missing.yaml"}, "cannot read 'missing.yaml'"},
      {{"s.yaml", "--time", "5m"}, "did you mean '--timeout'?"},
      {{"s.yaml", "--repeat"}, "argument for option '--repeat' is missing"},
      {{"s.yaml", "--matrix", "batch"}, "expected NAME=VALUE"},
      {{"s.yaml", "--only", "amp=mixd"}, "did you mean 'mixed'?"},
      {{"s.yaml", "--set", "amp=half"}, "no label 'half'"},
      {{"s.yaml", "--format", "jsno"}, "did you mean 'json'?"},
      {{"s.yaml", "-o", "s.yaml/report.json"}, "cannot write"},
      {{"s.yaml", "--env", "A=$NOT_SET"}, "needs the variable NOT_SET"},
      {{"s.yaml", "--gpus", "4097"}, "the limit is 4096"},
      {{"s.yaml", "--gpus", "4294967297"}, "expected at most"},
      {{"--plugin", "command"}, "needs the option 'command'"},
      {{"--plugin", "command", "python", "train.py"}, "go after --"},
  };
  for (const auto& [arguments, wanted] : rows) EXPECT_THAT(refusal(arguments), HasSubstr(wanted));
  EXPECT_FALSE(fs::exists(path("runbench-results")));
}

}  // namespace
}  // namespace runbench::test
