#include <optional>

#include "cli/shell_jobs.hpp"
#include "support/snapshot.hpp"

namespace runbench::test {
namespace {

class Compare : public ShellJobs {
 protected:
  /// Runs a case for each entry, whose job prints that text, and fails if there is none.
  Finished sweep(const std::string& out, const Variables& logs, const Words& flags = {},
                 const Words& arguments = {}) {
    Words names;
    for (const auto& [name, log] : logs) {
      write("logs/" + name, log + '\n');
      names.push_back(name);
    }
    return runbench(job("grep . logs/$1",
                        Words{"--out", out, "--matrix", "case=" + formats::join(names, ","),
                              "--metric", "loss=loss: (\\S+)", "--metric", "loss.required=no"} +
                            flags,
                        Words{"{case}"} + arguments));
  }
};

TEST_F(Compare, GivesEachKindOfChangeItsVerdict) {
  struct Row {
    std::string name;
    std::optional<std::string> base;  ///< Nothing if that side lacks the case.
    std::optional<std::string> candidate;
    std::string verdict;
  };
  const std::vector<Row> rows{
      {"a-within-margin", "tps: 100", "tps: 99", "same"},
      {"b-slower", "tps: 100", "tps: 90", "worse"},
      {"c-faster", "tps: 100", "tps: 110", "better"},
      {"d-fails-now", "tps: 100", "", "newly_failed"},
      {"e-failed-before", "", "tps: 100", "recovered"},
      {"f-always-fails", "", "", "known_failure"},
      {"g-lacks-a-metric", "tps: 100 loss: 1", "tps: 100", "missing"},
      {"h-removed", "tps: 100", std::nullopt, "missing"},
      {"i-new", std::nullopt, "tps: 100", "added"},
  };
  Variables base;
  Variables candidate;
  for (const Row& row : rows) {
    if (row.base) base[row.name] = *row.base;
    if (row.candidate) candidate[row.name] = *row.candidate;
  }
  sweep("old", base);
  sweep("new", candidate);
  const Words verdicts = column(json_of({"compare", "old", "new"}, 3)["cases"], "verdict");
  ASSERT_EQ(verdicts.size(), rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    EXPECT_EQ(verdicts[i], rows[i].verdict) << rows[i].name;
}

TEST_F(Compare, TheOutcomeFollowsFromTheChosenCases) {
  sweep("old", {{"same", "tps: 100"},
                {"worse", "tps: 100"},
                {"recovered", ""},
                {"known", ""},
                {"failed", "tps: 100"}});
  sweep("new", {{"same", "tps: 100"},
                {"worse", "tps: 90"},
                {"recovered", "tps: 100"},
                {"known", ""},
                {"failed", ""},
                {"added", "tps: 100"}});
  const auto outcome = [&](const std::string& cases, int code) {
    return json_of({"compare", "old", "new", "--only", "case=" + cases}, code)["verdict"].text();
  };
  EXPECT_EQ(outcome("same,recovered,known,added", 0), "pass");
  EXPECT_EQ(outcome("same,worse", 1), "regression");
  EXPECT_EQ(outcome("worse,failed", 3), "incomplete");
  EXPECT_EQ(outcome("known,added", 3), "incomplete") << "nothing was judged";
}

TEST_F(Compare, JsonAndCsvGiveTheSizeOfAChange) {
  sweep("old", {{"a", "tps: 100"}});
  sweep("new", {{"a", "tps: 90"}});
  const Value cases = json_of({"compare", "old", "new"}, 1)["cases"];
  EXPECT_NEAR(cases.list()[0]["metrics"]["throughput"]["change"].number(), -0.1, 1e-12);
  EXPECT_THAT(runbench({"compare", "old", "new", "--format", "csv"}).out,
              HasSubstr("case=a,worse,throughput,100,90,"));
}

TEST_F(Compare, SnapshotOfANewFailureBesideARegression) {
  sweep("old", {{"a", "tps: 100"}, {"b", "tps: 100"}, {"c", "tps: 100"}});
  sweep("new", {{"a", "tps: 99"}, {"b", "tps: 90"}, {"c", ""}});
  expect_snapshot("compare.txt", runbench({"compare", "old", "new"}).out);
}

TEST_F(Compare, TakesMarginsForEachMetric) {
  sweep("old", {{"a", "tps: 100 loss: 2"}});
  sweep("new", {{"a", "tps: 95 loss: 2.2"}});
  const auto code = [&](const Words& flags) {
    return runbench(Words{"compare", "old", "new"} + flags).code;
  };
  EXPECT_EQ(code({"--margin", "6%"}), 1);
  EXPECT_EQ(code({"--margin", "6%", "--margin", "loss=11%"}), 0);
  EXPECT_EQ(code({"--margin", "throughput=0.06", "--margin", "loss=off"}), 0);
  EXPECT_EQ(code({"--margin", "throughput=off", "--margin", "loss=off"}), 3);
  EXPECT_THAT(refusal({"compare", "old", "new", "--margin", "los=1%"}),
              HasSubstr("did you mean 'loss'?"));
}

TEST_F(Compare, DoesNotCompareAcrossUnits) {
  sweep("old", {{"a", "tps: 100 loss: 1"}}, {"--metric", "throughput.unit=tokens/s"});
  sweep("new", {{"a", "tps: 100 loss: 1"}}, {"--metric", "throughput.unit=tokens/s/GPU"});
  const Value comparison = json_of({"compare", "old", "new"}, 3);
  EXPECT_THAT(column(comparison["cases"], "verdict"), ElementsAre("unchecked"));
  EXPECT_THAT(texts(comparison["warnings"]), ElementsAre(HasSubstr("the units differ")));
}

TEST_F(Compare, NoGapInTheBaseExcusesTheNewSide) {
  json_of(job("[ -e seen ] && echo tps: 1 || { touch seen; false; }",
              {"--out", "flaky", "--repeat", "2"}),
          3);
  json_of(job("false", {"--out", "broken"}), 3);
  EXPECT_THAT(column(json_of({"compare", "flaky", "broken"}, 3)["cases"], "verdict"),
              ElementsAre("newly_failed"));

  sweep("stopped", {{"a", ""}, {"b", "tps: 100"}}, {"--fail-fast"});
  sweep("whole", {{"a", "tps: 1"}, {"b", "tps: 1"}});
  EXPECT_THAT(column(json_of({"compare", "stopped", "whole"}, 3)["cases"], "verdict"),
              ElementsAre("recovered", "unchecked"));
}

TEST_F(Compare, AGateCannotBeLostByAccident) {
  sweep("old", {{"a", "tps: 100 loss: 1"}});
  json_of({"run", "--plugin", "command", "--out", "new", "--metric", "loss=l(\\d)", "--metric",
           "rate=r(\\d)", "--", "echo", "l1", "r1"});
  const Value comparison = json_of({"compare", "old", "new"}, 3);
  EXPECT_THAT(column(comparison["cases"], "verdict"), ElementsAre("missing"));
  EXPECT_THAT(texts(comparison["warnings"]),
              ElementsAre(HasSubstr("'rate' has no better direction")));

  std::string baseline = runbench({"baseline", "old"}).out;
  write("base.json", baseline.replace(baseline.find("throughput"), 10, "thruoghput"));
  EXPECT_THAT(refusal({"compare", "base.json", "old"}), HasSubstr("did you mean 'throughput'?"));
}

TEST_F(Compare, ACurveGateNamesTheFirstAndTheWorstStep) {
  sweep("old", {{"a", "tps: 1 loss: 9.0\nloss: 5.0\nloss: 4.0\nloss: 3.0\nloss: 2.0"}},
        {"--curve", "loss=1%"});
  sweep("new", {{"a", "tps: 1 loss: 9.0\nloss: 5.1\nloss: 4.0\nloss: 2.5\nloss: 2.0"}});
  EXPECT_EQ(runbench({"compare", "old", "new"}).code, 0) << "the medians agree";
  EXPECT_THAT(runbench({"compare", "old", "new", "--curve", "loss=1%"}).out,
              AllOf(HasSubstr("first at step 2: 5 -> 5.1 (+2%)"),
                    HasSubstr("worst at step 4: 3 -> 2.5 (-16.7%)")));
  EXPECT_EQ(runbench({"compare", "old", "new", "--curve", "loss=20%"}).code, 0);

  runbench({"baseline", "old", "-o", "base.json"});
  const Finished against_file = runbench({"compare", "base.json", "new", "--format", "json"});
  EXPECT_EQ(against_file.json()["cases"].list()[0]["metrics"]["loss"]["first_difference"]["step"],
            2);
  EXPECT_TRUE(fits_schema("comparison", against_file.out));
  EXPECT_TRUE(fits_schema("baseline", read("base.json")));
  EXPECT_THAT(texts(json_of({"compare", "old", "old", "--curve", "loss=exact"})["warnings"]),
              ElementsAre(HasSubstr("exact only to the 2 digits")));

  const Finished shorter =
      sweep("short", {{"a", "tps: 1 loss: 9.0\nloss: 5.0"}}, {"--baseline", "base.json"});
  EXPECT_EQ(shorter.code, 3);
  EXPECT_THAT(shorter.out, HasSubstr("the series has 2 values, and the base 5"));
}

TEST_F(Compare, FailFastStopsAtAFailedGate) {
  sweep("old", {{"a", "tps: 100"}, {"b", "tps: 100"}});
  sweep("new", {{"a", "tps: 50"}, {"b", "tps: 100"}}, {"--baseline", "old", "--fail-fast"});
  EXPECT_THAT(column(read_json("new/results.json")["cases"], "status"),
              ElementsAre("ok", "pending"));
}

TEST_F(Compare, PairsByValueLessWhatIsIgnored) {
  const Variables logs{{"a", "tps: 100"}, {"b", "tps: 200"}};
  sweep("old", logs, {"--set", "lr=1e-3", "--set", "build=old"});
  sweep("new", logs, {"--set", "lr=0.001", "--set", "build=new"});
  EXPECT_THAT(texts(json_of({"compare", "old", "new"}, 3)["warnings"]),
              ElementsAre(HasSubstr("--ignore")));
  EXPECT_THAT(column(json_of({"compare", "old", "new", "--ignore", "build"})["cases"], "verdict"),
              ElementsAre("same", "same"));
  EXPECT_THAT(texts(json_of({"compare", "old", "new", "--ignore", "build,case"})["warnings"]),
              ElementsAre(HasSubstr("paired in order")));
  EXPECT_THAT(refusal({"compare", "old", "new", "--ignore", "bild"}),
              HasSubstr("did you mean 'build'?"));
}

TEST_F(Compare, SaysWhatElseChanged) {
  env["NCCL_ALGO"] = "Ring";
  sweep("old", {{"a", "tps: 100"}}, {}, {"--lr", "1"});
  env["NCCL_ALGO"] = "Tree";
  sweep("new", {{"a", "tps: 100"}}, {}, {"--lr=2", "--fused"});
  EXPECT_THAT(runbench({"compare", "old", "new"}).out,
              HasSubstr("What else changed\n  --fused: (none) -> true (1 case)\n  --lr: 1 -> 2 (1 "
                        "case)\n  environment.NCCL_ALGO: Ring -> Tree\n"));
}

TEST_F(Compare, TwoLogsPairAndAnExcerptIsNoPass) {
  write("old.log", "tps: 100\ndone\n");
  write("new.log", "tps: 80\ndone\n");
  const Words call{
      "compare", "old.log", "new.log", "--plugin", "command", "--metric", "throughput=tps: (\\d+)"};
  EXPECT_EQ(json_of(call + Words{"--done-pattern", "done"}, 1)["verdict"], "regression");
  EXPECT_THAT(column(json_of(call, 3)["cases"], "verdict"), ElementsAre("worse"));
}

TEST_F(Compare, ABaselineKeepsMarginsAndKnownFailuresButNoFailedFigure) {
  sweep("old", {{"a", "tps: 100"}, {"b", "tps: 777 loss: nan"}},
        {"--margin", "throughput=10%", "--repeat", "2"});
  EXPECT_EQ(runbench({"baseline", "old", "-o", "base.json"}).code, 0);
  const Value cases = read_json("base.json")["cases"];
  EXPECT_THAT(texts(cases.list()[0]["metrics"]["throughput"]["runs"]), ElementsAre("100", "100"));
  EXPECT_THAT(cases.list()[1]["metrics"].map(), IsEmpty());

  sweep("new", {{"a", "tps: 92"}, {"b", ""}});
  EXPECT_THAT(column(json_of({"compare", "base.json", "new"})["cases"], "verdict"),
              ElementsAre("same", "known_failure"));
}

TEST_F(Compare, ARunCanBeJudgedAtOnceEvenAgainstItsOwnDirectory) {
  sweep("out", {{"a", "tps: 100"}, {"b", "tps: 100"}});
  const Finished slower =
      sweep("out", {{"a", "tps: 50"}, {"b", "tps: 100"}}, {"--baseline", "out"});
  EXPECT_EQ(slower.code, 1);
  EXPECT_THAT(slower.out, ::testing::StartsWith("REGRESSION: 1 worse, 1 same\n"));
  EXPECT_EQ(json_of({"report", "out"}, 1)["verdict"], "regression");
  EXPECT_EQ(json_of({"resume", "out"}, 1)["verdict"], "regression");
  EXPECT_EQ(sweep("part", {{"a", "tps: 50"}, {"b", "tps: 100"}},
                  {"--baseline", "out.1", "--only", "case=b"})
                .code,
            0);
}

TEST_F(Compare, ABadBaselineIsRefusedBeforeTheSweep) {
  write("cut.json", R"({"format": 1, "kind": "baseline", "cases": [)");
  EXPECT_THAT(sweep("out", {{"a", "tps: 1"}}, {"--baseline", "cut.json"}).err,
              HasSubstr("cut.json:1: error: the file is not valid JSON"));
  EXPECT_THAT(sweep("out", {{"a", "tps: 1"}}, {"--baseline", "absent.json"}).err,
              HasSubstr("No such file"));
  EXPECT_FALSE(fs::exists(path("out")));
}

}  // namespace
}  // namespace runbench::test
