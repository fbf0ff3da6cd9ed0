#include "formats/text.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

class PluginKit : public Workspace {
 protected:
  PluginKit() { write("a.log", "metric score\nvalue 1.5\nmetric score\nvalue 2.5\n"); }

  Finished check(const Words& arguments) { return runbench(Words{"plugins", "check"} + arguments); }

  static Words broken_rules(const Finished& finished) {
    Words rules;
    for (const std::string& line : formats::split_list(finished.out, "\n")) {
      if (line.ends_with("BROKEN")) rules.push_back(line.substr(0, line.find("  ")));
    }
    return rules;
  }

  const std::string careless = build_path("tests/careless.so");
};

TEST_F(PluginKit, ASoundPluginPassesEveryRuleAndStartsNothing) {
  const Finished finished = check({careless, "a.log", "--size", "7"});
  EXPECT_EQ(finished.code, 0);
  EXPECT_THAT(finished.out, HasSubstr("11 ok, 0 broken, 0 not tried"));
  EXPECT_FALSE(fs::exists(path("7")));
}

TEST_F(PluginKit, EachFlawBreaksItsOwnRule) {
  struct Row {
    std::string flaw, rule, detail;
  };
  const std::string description = "describes itself consistently";
  const std::vector<Row> rows{
      {"other name", description, "named 'careful', but its file is 'careless.so'"},
      {"bad default", description, "option 'size': expected a whole number, found 'big'"},
      {"taken flag", description, "wants --help"},
      {"bad gate", description, "did you mean 'score'?"},
      {"bad pattern", description, "the error pattern 'oops(' is not valid"},
      {"wide pattern", description, "matches the ordinary line 'WARNING: low on disk'"},
      {"taken format", description, "'csv' is taken"},
      {"changing plan", "plans the same twice", "where the second has"},
      {"no trainer", "plans the same twice", "no command named 'train'"},
      {"deaf", "reads the sample logs", "required metric 'score'"},
      {"greedy", "detects only its own format", "Hello, world"},
      {"shared but reset", "keeps each log's state apart", "beside another parser"},
      {"shared scratch", "keeps each log's state apart", "while another thread ran a parser"},
      {"kept view", "reads alike however a log is cut into chunks",
       "a.log:2: the parser gave score = 1.5"},
      {"stod", "survives damaged logs", "a.log:2: given this line as 'value '"},
      {"trusting report", "reports on any results", "'first' of a failed case"},
      {"reads anything", "declines to read foreign files", "it returned results"},
  };
  for (const auto& [flaw, rule, detail] : rows) {
    env["FLAW"] = flaw;
    const Finished finished = check({careless, "a.log"});
    EXPECT_EQ(finished.code, 3) << flaw;
    EXPECT_THAT(broken_rules(finished), ElementsAre(rule)) << finished.out;
    EXPECT_THAT(finished.out, HasSubstr(detail));
  }
  env["FLAW"] = "shared";
  EXPECT_THAT(check({careless, "a.log"}).out, HasSubstr("but the second time"));
}

TEST_F(PluginKit, PointsOutAMisspeltMetric) {
  struct Row {
    std::string why, described, logged, reported, meant;
  };
  const std::vector<Row> rows{
      {"a dropped letter", "other", "", "scre", "score"},
      {"swapped letters", "other", "", "socre", "score"},
      {"a capital", "other", "", "Score", "score"},
      {"a shared name that nothing describes", "other", "", "thruput", "throughput"},
      {"the description is the misspelt one", "acuracy", "accuracy", "", "acuracy"},
      {"a shared name in the description", "througput", "", "", "throughput"},
      {"another metric", "accuracy", "perplexity", "", ""},
      {"a longer name", "step_size", "loss_scale", "", ""},
      {"another digit", "top_1", "top_5", "", ""},
      {"a variant that the log prints", "eval_loss", "val_loss", "", ""},
  };
  for (const Row& row : rows) {
    env["DESCRIBED"] = row.described;
    env.erase("REPORTED");
    if (!row.reported.empty()) env["REPORTED"] = row.reported;
    write("b.log", row.logged.empty() ? "text\n" : "metric " + row.logged + "\nvalue 1\n");
    const Finished finished = check({careless, "a.log", "b.log"});
    EXPECT_EQ(finished.code, row.meant.empty() ? 0 : 3) << row.why << finished.out;
    if (row.meant.empty()) continue;
    EXPECT_THAT(finished.out, HasSubstr("did you mean '" + row.meant + "'?")) << row.why;
  }
}

TEST_F(PluginKit, SaysWhatItCouldNotTry) {
  env["FLAW"] = "refusal";
  EXPECT_THAT(check({careless}).out,
              AllOf(HasSubstr("no checkout; give --root"), HasSubstr("sample logs after"),
                    HasSubstr("6 ok, 0 broken, 5 not tried")));
}

TEST_F(PluginKit, WithNoLogItTakesTheProjectsOrMakesOneUp) {
  EXPECT_THAT(check({build_path("tests/faulty.so")}).out,
              ::testing::ContainsRegex("sample logs +not tried.*into chunks +ok"));

  write("net/sample.log", read("a.log"));
  fs::create_directory(path("net/build"));
  fs::copy_file(careless, path("net/build/careless.so"));
  EXPECT_THAT(check({"net/build/careless.so"}).out, HasSubstr("11 ok"));
}

TEST_F(PluginKit, NamesTheRuleThatAPluginCrashedIn) {
  env["FAULT"] = "crash";
  EXPECT_THAT(check({build_path("tests/faulty.so"), "a.log"}).out,
              ::testing::ContainsRegex("reads the sample logs +$"));
}

TEST_F(PluginKit, ChecksAPluginWrittenInC) {
  const Finished built = execute({"cc", "-shared", "-fPIC", "-I", source_path("core/include"), "-o",
                                  "plain.so", source_path("tests/fixtures/plain_c_plugin.c")});
  ASSERT_EQ(built.code, 0) << built.err;
  const Finished finished = check({"plain.so", "a.log"});
  EXPECT_THAT(broken_rules(finished), ElementsAre("exports only its entry symbol",
                                                  "reads alike however a log is cut into chunks"));
  EXPECT_THAT(finished.out, HasSubstr("1 other symbol, such as bytes_of"));
}

TEST_F(PluginKit, TheBundledPluginsKeepTheContract) {
  const Finished listing = runbench({"plugins", "--format=json"});
  EXPECT_TRUE(fits_schema("plugins", listing.out));
  const Value plugins = listing.json()["plugins"];
  for (const std::string& name : column(plugins, "name")) {
    const fs::path folder = corpus_path(name == "fms" ? "fms/logs" : name);
    Words logs;
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
      if (entry.path().extension() == ".log") logs.push_back(entry.path());
    }
    const Finished finished = check(Words{name} + logs);
    EXPECT_EQ(finished.code, 0) << finished.out << finished.err;
  }
}

TEST_F(PluginKit, CheckRefusesBadInput) {
  write("empty.log", "");
  EXPECT_THAT(refusal({"plugins", "check"}), HasSubstr("expected a plugin's path"));
  EXPECT_THAT(refusal({"plugins", "check", "absent.so"}), HasSubstr("No such file"));
  EXPECT_THAT(refusal({"plugins", "check", careless, "absent.log"}), HasSubstr("absent.log"));
  EXPECT_THAT(refusal({"plugins", "check", careless, "empty.log"}), HasSubstr("is empty"));
  EXPECT_THAT(refusal({"plugins", "check", careless, "--size", "x"}), HasSubstr("whole number"));
  EXPECT_THAT(refusal({"plugins", "chek"}), HasSubstr("did you mean 'check'?"));
}

TEST_F(PluginKit, NewWritesAProjectOfThatNameInUnder80Lines) {
  EXPECT_EQ(runbench({"plugins", "new", "my-net", "--out", "src/net"}).code, 0);
  const std::string source = read("src/net/plugin.cpp");
  EXPECT_THAT(source, HasSubstr(".name = \"my-net\""));
  EXPECT_LT(std::ranges::count(source, '\n'), 80);
  EXPECT_EQ(execute({"grep", "-r", "mytrainer", "src"}).out, "");
}

TEST_F(PluginKit, NewWritesAParserAloneThatReadsItsSample) {
  EXPECT_EQ(runbench({"plugins", "new", "mytrainer", "--parser-only"}).code, 0);
  EXPECT_EQ(read("mytrainer/plugin.cpp"), read(source_path("docs/examples/parser/plugin.cpp")));
  fs::copy_file(build_path("tests/myparser.so"), path("mytrainer.so"));  // That source, built.
  EXPECT_THAT(check({"mytrainer.so", "mytrainer/sample.log"}).out,
              HasSubstr("8 ok, 0 broken, 0 not tried"));
  const Value results = json_of({"parse", "--plugin", "./mytrainer.so", "mytrainer/sample.log"});
  const Value& metrics = results["cases"].list().front()["metrics"];
  EXPECT_EQ(metrics["throughput"]["value"], 12300);
  EXPECT_EQ(metrics["peak_memory"]["value"], 1.5);
}

TEST_F(PluginKit, NewOverwritesNothingAndRefusesABadName) {
  write("net/plugin.cpp", "mine");
  EXPECT_THAT(refusal({"plugins", "new", "net"}), HasSubstr("'net/plugin.cpp' already exists"));
  EXPECT_EQ(read("net/plugin.cpp"), "mine");
  EXPECT_FALSE(fs::exists(path("net/CMakeLists.txt")));
  for (const char* name : {"", "Net", "9net", "a/b", "a b", "a\"b"})
    EXPECT_THAT(refusal({"plugins", "new", name}), HasSubstr("cannot name a plugin"));
  EXPECT_THAT(runbench({"plugins", "new", "command"}).err, HasSubstr("already has that name"));
}

}  // namespace
}  // namespace runbench::test
