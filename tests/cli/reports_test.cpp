#include "cli/shell_jobs.hpp"
#include "formats/json.hpp"
#include "support/snapshot.hpp"

namespace runbench::test {
namespace {

class Reports : public ShellJobs {
 protected:
  /// The fastest case fails, and must not be ranked.
  Words mixed_sweep(const Words& flags = {}) const {
    return job("echo tps: $1; echo bye; [ $1 != 9000 ]",
               Words{"--matrix", "rate=10,9000,2500", "--set", "model=tiny"} + flags,
               {"{rate}", "{model}"});
  }
};

TEST_F(Reports, SnapshotOfASweepWithAFailure) {
  runbench(mixed_sweep());
  Value results = read_json("out/results.json");
  results.set("columns", Value::List{"throughput"});  // The other columns are timings.
  write("out/results.json", formats::to_json(results));
  expect_snapshot("sweep.txt", runbench({"report", "out/results.json"}).out);
  expect_snapshot("sweep.md", runbench({"report", "out/results.json", "--format=markdown"}).out);
}

TEST_F(Reports, ALaterReportEqualsThatOfTheRun) {
  const std::string out = runbench(mixed_sweep()).out;
  EXPECT_THAT(out, HasSubstr("3 cases; 2 ok, 1 failed"));
  EXPECT_EQ(runbench({"report", "out"}).out, out);
}

TEST_F(Reports, CsvHasARowForEachCaseAndNoFailedFigure) {
  runbench(mixed_sweep({"--report", "csv=reports/r.csv"}));
  using ::testing::StartsWith;
  EXPECT_THAT(
      lines("reports/r.csv"),
      ElementsAre(
          "id,rate,model,status,runs,failure,throughput,wall_time,cpu_time,peak_host_memory",
          StartsWith("\"model=tiny,rate=10\",10,tiny,ok,1,,10,"),
          "\"model=tiny,rate=9000\",9000,tiny,failed,0,exit,,,,",
          StartsWith("\"model=tiny,rate=2500\",2500,tiny,ok,1,,2500,")));
}

TEST_F(Reports, ACaseIsTheMeanOfItsPassingRuns) {
  const Value results =
      json_of(job("echo x >> ledger; n=$(wc -l < ledger); echo tps: $((n * n)); [ $n != 2 ]",
                  {"--repeat", "3"}),
              3);
  EXPECT_EQ(results["cases"].list()[0]["status"], "failed");
  EXPECT_EQ(results["cases"].list()[0]["metrics"]["throughput"]["value"], 5);
}

TEST_F(Reports, TextFromALogCannotDriveTheTerminal) {
  const Finished run =
      runbench(job("printf 'bell\\a\\377\\n'; exit 1", {"--matrix", "x=\x1b[2J"}, {"{x}"}));
  EXPECT_THAT(run.out + run.err,
              AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\a")), HasSubstr("bell\\x07")));
}

TEST_F(Reports, AResultsFileReadsBack) {
  runbench(mixed_sweep({"-o", "r.json"}));
  EXPECT_EQ(json_of({"report", "r.json"}, 3), read_json("r.json"));
  EXPECT_EQ(json_of({"report", "out/results.json"}, 3), read_json("r.json"));
}

TEST_F(Reports, RealOutputFitsTheSchemas) {
  const Words sweep = mixed_sweep({"--setup", "true", "--fail-fast", "--env", "DIR={run_dir}"});
  EXPECT_TRUE(fits_schema(
      "plan",
      runbench(Words{"plan", "--format", "json"} + Words(sweep.begin() + 1, sweep.end())).out));
  EXPECT_TRUE(fits_schema(
      "results",
      runbench(Words{"run", "--format", "json"} + Words(sweep.begin() + 1, sweep.end())).out));
  EXPECT_TRUE(fits_schema("results", read("out/results.json")));
  EXPECT_TRUE(fits_schema("results", runbench({"parse", "--plugin", "command", "--metric",
                                               "loss=(nan)", "--format", "json", "-"},
                                              "nan\n")
                                         .out));
  EXPECT_TRUE(fits_schema("baseline", runbench({"baseline", "out"}).out));
  EXPECT_TRUE(
      fits_schema("comparison", runbench({"compare", "out", "out", "--format", "json"}).out));
}

TEST_F(Reports, TheSchemasRefuseWhatIsWrong) {
  EXPECT_FALSE(fits_schema("suite", "plugin: command\nrepeats: 3\n"));
  EXPECT_TRUE(fits_schema("results", R"({"format": 1, "plugin": "p", "cases": []})"));
  EXPECT_FALSE(fits_schema("results", R"({"format": 1, "plugin": "p", "cases": [], "new": 1})"));
  EXPECT_FALSE(
      fits_schema("plan", R"({"format": 1, "plugin": "p", "setup": [], "cases": [{"id": "x"}]})"));
  EXPECT_FALSE(fits_schema(
      "results",
      R"({"format": 1, "plugin": "p", "cases": [{"id": "x", "params": {}, "status": "fine", "metrics": {}, "runs": []}]})"));
}

}  // namespace
}  // namespace runbench::test
