#include <csignal>

#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

class PluginLoading : public ShellJobs {
 protected:
  const std::string faulty = build_path("tests/faulty.so");
  const Words faulty_run{"run", "--plugin", faulty, "--out", "out"};
};

TEST_F(PluginLoading, SaysWhyAFileIsNoUse) {
  write("notes.so", std::string(200, 'x'));
  write("cut.so", read(faulty).substr(0, 20000));
  const std::vector<std::pair<std::string, std::string>> rows{
      {"comand", "did you mean 'command'?"},
      {"./absent.so", "No such file"},
      {"./notes.so", "invalid ELF header"},
      {"./cut.so", "cut short"},
      {"./bin", "not a file"},
      {build_path("tests/impostor.so"), "is not a runbench plugin"},
  };
  for (const auto& [plugin, wanted] : rows) {
    EXPECT_THAT(refusal({"--plugin", plugin}),
                AllOf(HasSubstr(wanted), Not(HasSubstr("Bad file descriptor"))));
  }
}

TEST_F(PluginLoading, SearchesTheVariableButNeverTheWorkingDirectory) {
  fs::copy_file(faulty, path("faulty.so"));
  env["RUNBENCH_PLUGIN_PATH"] = ":";
  EXPECT_THAT(refusal({"plan", "--plugin", "faulty"}), HasSubstr("no plugin named 'faulty'"));

  env["RUNBENCH_PLUGIN_PATH"] = "/nowhere:" + build_path("tests").string();
  EXPECT_EQ(json_of({"plan", "--plugin", "faulty"})["plugin"], "faulty");
  const Finished listing = runbench({"plugins"});
  EXPECT_THAT(listing.out, AllOf(HasSubstr("fails on request"), HasSubstr("torchtitan")));
  EXPECT_THAT(listing.err, HasSubstr("impostor.so' is not a runbench plugin"));
}

TEST_F(PluginLoading, AFaultWhilePlanningStartsNothing) {
  const std::vector<std::pair<std::string, std::string>> rows{
      {"describe", "failed: broken describe"},
      {"plan", "plugin 'faulty' failed: broken plan"},
      {"odd throw", "an exception of unknown type"},
      {"requires", "too new: it requires 'teleportation'"},
      {"plan requires", "too new: it requires 'teleportation'"},
      {"escaping file", "outside the run's directory"},
      {"no trainer", "no command named 'train'"},
  };
  for (const auto& [fault, wanted] : rows) {
    env["FAULT"] = fault;
    EXPECT_THAT(refusal(faulty_run), HasSubstr(wanted));
  }
  EXPECT_FALSE(fs::exists(path("out")));
}

TEST_F(PluginLoading, AParserThatThrowsFailsTheRunAndKeepsItsLog) {
  for (const std::string fault : {"parse", "finish"}) {
    env["FAULT"] = fault;
    EXPECT_EQ(run_of(json_of(faulty_run, 3))["failure"]["message"].text(),
              "plugin 'faulty' failed: broken " + fault);
    EXPECT_EQ(read("out/runs/default/1/train.log"), "score: 7\n");
  }
  env.erase("FAULT");
  EXPECT_EQ(run_of(json_of({"parse", "out"}))["metrics"]["score"]["value"], 7);
}

TEST_F(PluginLoading, AParserThatCrashesCostsNoFinishedJob) {
  env["FAULT"] = "crash";
  EXPECT_EQ(runbench(faulty_run).code, 128 + SIGABRT);
  env.erase("FAULT");
  EXPECT_EQ(run_of(json_of({"resume", "out"}))["status"], "ok");
  EXPECT_THAT(lines("ledger"), ElementsAre("ran"));
}

TEST_F(PluginLoading, AReporterThatThrowsCostsNoOtherReport) {
  EXPECT_EQ(runbench(faulty_run + Words{"--format", "count"}).out, "1 cases\n");
  env["FAULT"] = "report";
  const Finished run = runbench(faulty_run + Words{"--format", "count", "--report", "csv=r.csv"});
  EXPECT_EQ(run.code, 3);
  EXPECT_THAT(run.err, HasSubstr("broken report"));
  EXPECT_THAT(read("r.csv"), HasSubstr("default,ok"));
}

TEST_F(PluginLoading, TheManualsExampleRunsWithAnotherStandardLibraryAbi) {
  env["PATH"] += ':' + build_path("bin").string();
  const Finished run = runbench({"--plugin", build_path("tests/mytrainer.so"), "--batch", "4,64",
                                 "--format", "mytrainer-best"});
  EXPECT_EQ(run.code, 0) << run.err;
  EXPECT_THAT(run.out, ::testing::MatchesRegex("batch=(4|64)\n"));
}

TEST_F(PluginLoading, HelpComesFromTheDescription) {
  const Value plugins = json_of({"plugins"})["plugins"];
  ASSERT_GE(plugins.list().size(), 2);
  for (const Value& plugin : plugins.list()) {
    const std::string help = runbench({"--plugin", plugin["name"].text(), "--help"}).out;
    for (const Value& option : plugin["options"].list()) {
      EXPECT_THAT(help, AllOf(HasSubstr("--" + formats::replaced(option["name"].text(), "_", "-")),
                              HasSubstr(option["variable"].text())));
    }
  }
}

TEST_F(PluginLoading, BundledPluginsExportOneSymbolAndTheCoreNamesNone) {
  const Value plugins = json_of({"plugins"})["plugins"];
  for (const Value& plugin : plugins.list()) {
    const std::string& file = plugin["file"].text();
    EXPECT_EQ(execute({"nm", "-D", "--defined-only", "--format=just-symbols", file}).out,
              "runbench_plugin_v1\n");
    EXPECT_THAT(execute({"readelf", "-d", file}).out, Not(HasSubstr("librunbench")));
    // The core has a `command` and a `probe` of its own. Two more names are ordinary words, which
    // it may use in a comment, but not as a string.
    const std::string& name = plugin["name"].text();
    if (name == "command" || name == "probe") continue;
    const std::string word = name == "general" || name == "trackers" ? '"' + name + '"' : name;
    EXPECT_EQ(execute({"grep", "-rliw", word, source_path("core"), source_path("apps")}).out, "");
  }
}

}  // namespace
}  // namespace runbench::test
