// The formats for CI and notebooks, and the HTML report. tests/browser has their real readers.
#include "cli/made_up_results.hpp"

namespace runbench::test {
namespace {

constexpr std::size_t kTenMegabytes = 10'000'000;

class ReportFormats : public MadeUpResults {
 protected:
  Finished three_steps(const Words& flags, const std::string& rate = "20") {
    return runbench(job("echo tps: 1; echo tps: " + rate + "; echo tps: " + rate,
                        Words{"--warmup", "1", "--set", "tag==1+1"} + flags, {"{tag}"}));
  }

  /// Three rates a side, so that the change has an interval. The results are `out.1` and `out`.
  void run_both_sides(const std::string& old_rates, const std::string& new_rates) {
    for (const std::string& rates : {old_rates, new_rates}) {
      write("rates", formats::replaced(rates, " ", "\n") + '\n');
      runbench(job("echo tps: $(head -1 rates); sed -i 1d rates", {"--repeat", "3"}));
    }
  }
};

TEST_F(ReportFormats, OneRunWritesSeveralAndAlwaysTheHtml) {
  const Finished run = three_steps({"--report", "junit=r/j", "--report", "markdown=r/m"});
  EXPECT_THAT(run.out, HasSubstr("\nReport: out/report.html\n"));
  EXPECT_THAT(read("r/j"), HasSubstr(R"(tests="1" failures="0" errors="0")"));
  EXPECT_THAT(read("r/m"), HasSubstr("command: 1 case; 1 ok\n"));
  EXPECT_THAT(read("out/report.html"), AllOf(HasSubstr("<h1>Passed"), HasSubstr(">warm-up<")));
  EXPECT_EQ(runbench({"report", "out", "--format", "html"}).out, read("out/report.html"));
}

TEST_F(ReportFormats, AnExtensionImpliesItsFormat) {
  three_steps({});
  for (const auto& [file, start] :
       Variables{{"r.html", "<!DOCTYPE"}, {"r.md", "### "}, {"r.xml", "<?xml"}}) {
    runbench({"report", "out", "-o", file});
    EXPECT_THAT(read(file), ::testing::StartsWith(start));
  }
}

TEST_F(ReportFormats, SeriesHaveARowForEachStep) {
  three_steps({"--report", "series=s.csv"});
  EXPECT_THAT(lines("s.csv"), ElementsAre("id,tag,run,status,metric,unit,step,value,warmup",
                                          "tag==1+1,'=1+1,1,ok,throughput,,1,1,true",
                                          "tag==1+1,'=1+1,1,ok,throughput,,2,20,false",
                                          "tag==1+1,'=1+1,1,ok,throughput,,3,20,false"));
  three_steps({}, "30");
  EXPECT_THAT(
      runbench({"compare", "out.1", "out", "--format", "series"}).out,
      AllOf(HasSubstr(",base,1,ok,throughput,,3,20,"), HasSubstr(",new,1,ok,throughput,,3,30,")));
}

TEST_F(ReportFormats, OneWithNoRoomForWarningsLeavesThemToStandardError) {
  const std::string step = "step: 9  loss: 2.5  memory: 4GiB(5%)  tps: 100\n";
  write("cut.log", step + "step: 10  loss: 2.");
  write("whole.log", step);
  EXPECT_THAT(runbench({"parse", "cut.log", "--format=csv"}).err, HasSubstr("middle of line 2"));
  EXPECT_THAT(runbench({"parse", "cut.log", "--format=json"}).err, IsEmpty());
  EXPECT_THAT(runbench({"compare", "whole.log", "cut.log", "--format=csv"}).err,
              HasSubstr("warning: "));
}

TEST_F(ReportFormats, ALogOnAPipeGivesItsSeries) {
  EXPECT_THAT(runbench({"parse", "--plugin", "command", "--metric", "rate=r (\\S+)", "--format",
                        "series", "-"},
                       "r 5\nr nan\n")
                  .out,
              AllOf(HasSubstr(",rate,,1,5,"), HasSubstr(",rate,,2,nan,")));
}

TEST_F(ReportFormats, LostLogsFailTheSeriesAndAreANoteInTheHtml) {
  three_steps({});
  fs::remove_all(path("out/runs"));
  const Finished series = runbench({"report", "out/results.json", "--format", "series"});
  EXPECT_EQ(series.code, 3);
  EXPECT_THAT(series.err, HasSubstr("cannot read the series"));
  EXPECT_THAT(runbench({"report", "out/results.json", "--format", "html"}).out,
              HasSubstr("Some curves are missing"));
}

TEST_F(ReportFormats, AnotherSweepsLogsAreNotTakenForItsOwn) {
  three_steps({"-o", "first.json"});
  three_steps({}, "30");
  EXPECT_THAT(runbench({"report", "first.json", "--format", "series"}).err,
              HasSubstr("now holds another run"));
}

TEST_F(ReportFormats, ACurveGateDoesNotTakeAnotherSweepsLogsForTheBase) {
  three_steps({"-o", "first.json"});
  three_steps({}, "30");
  EXPECT_THAT(refusal({"compare", "first.json", "out", "--curve", "throughput=1%"}),
              HasSubstr("now holds another run"));
}

TEST_F(ReportFormats, EachBenchmarkActionFileHasOneDirection) {
  columns = {"throughput", "loss"};
  add_case({{"batch", 8}}, {99, 100, 101});
  add_case({{"batch", 16}}, {500}).set("status", "failed");
  EXPECT_EQ(formats::parse_json(report("github-bigger"), ""),
            formats::parse_json(R"([{"name": "throughput: case0", "unit": "tokens/s", "value": 100,
                                     "range": "± 1", "extra": "mean of 3 runs"}])",
                                ""));
  EXPECT_THAT(column(formats::parse_json(report("github-smaller"), ""), "name"),
              ElementsAre("loss: case0"));
}

TEST_F(ReportFormats, EveryFormatShowsAnIntervalAndEndsWithTheNextCommand) {
  run_both_sides("100 101 99", "80 81 79");
  const Value comparison = json_of({"compare", "out.1", "out"}, 1);
  for (const std::string format : {"terminal", "markdown", "html", "junit"}) {
    const std::string text = runbench({"compare", "out.1", "out", "--format", format}).out;
    EXPECT_THAT(text, AllOf(HasSubstr("-20.0% [-2"), HasSubstr("3 vs 3 runs"),
                            Not(HasSubstr("margin alone"))))
        << format;
    if (format != "junit") {
      EXPECT_THAT(text, HasSubstr("Next, " + comparison["next"]["purpose"].text())) << format;
    }
  }
  EXPECT_THAT(runbench({"compare", "out.1", "out"}).out,
              ::testing::EndsWith("\n  " + comparison["next"]["command"].text() + '\n'));
}

TEST_F(ReportFormats, TheNextCommandIsAlsoSeparateWords) {
  runbench(job("echo tps: 1", {"--out", "it's new"}));
  const Value next = json_of({"compare", "it's new", "it's new"})["next"];
  EXPECT_THAT(texts(next["argv"]),
              ElementsAre("runbench", "baseline", "it's new", "-o", "baseline.json"));
  EXPECT_EQ(next["command"], R"(runbench baseline 'it'\''s new' -o baseline.json)");
}

TEST_F(ReportFormats, UnsureSaysWhatWouldSettleItAndFailsATestOnlyIfStrict) {
  run_both_sides("100 103 97", "96 99 93");
  for (const char* format : {"terminal", "markdown", "html"}) {
    EXPECT_THAT(runbench({"compare", "out.1", "out", "--format", format}).out,
                HasSubstr("runs on each side would settle it"))
        << format;
  }
  EXPECT_THAT(runbench({"compare", "out.1", "out", "--format", "junit"}).out,
              HasSubstr(R"(<skipped message="unsure; throughput -4.0% [)"));
  EXPECT_THAT(runbench({"compare", "out.1", "out", "--strict", "--format", "junit"}).out,
              HasSubstr(R"(<failure type="unsure")"));
}

TEST_F(ReportFormats, AnExcerptMarksTheCauseAndHidesSecrets) {
  env["HF_TOKEN"] = "hf_0123456789abcdef";
  runbench(job("seq 100; echo using $HF_TOKEN; echo 'RuntimeError: no <data>'; exit 1"));
  const std::string secret = env.extract("HF_TOKEN").mapped();  // A later report lacks it.
  EXPECT_THAT(runbench({"report", "out", "--format", "html"}).out,
              AllOf(HasSubstr("<mark><i>  102 </i>RuntimeError: no &lt;data&gt;\n</mark>"),
                    HasSubstr("using ${HF_TOKEN}"), Not(HasSubstr(secret))));
}

TEST_F(ReportFormats, LogsReadAgainKeepTheirSecretsHidden) {
  runbench(job("echo \"401 for $HF_TOKEN\"; exit 1", {"--env", "HF_TOKEN=hf_0123456789"}));
  for (const char* format : {"terminal", "html", "markdown", "junit", "json"}) {
    EXPECT_THAT(runbench({"parse", "out", "--format", format}).out,
                AllOf(HasSubstr("401 for ${HF_TOKEN}"), Not(HasSubstr("hf_0123"))));
  }
}

TEST_F(ReportFormats, EachReportNeedsAFileOfItsOwn) {
  EXPECT_THAT(refusal(job("touch ran", {"-o", "r", "--report", "csv=./r"})),
              HasSubstr("two reports would be written to"));
  EXPECT_THAT(refusal(job("touch ran", {"--report", "junit="})), HasSubstr("names no file"));
  EXPECT_FALSE(fs::exists(path("ran")));
}

TEST_F(ReportFormats, TheHtmlOfAComparisonNamesItsSides) {
  run_both_sides("100 101 102", "100 101 102");
  EXPECT_THAT(runbench({"compare", "out.1", "out", "--format", "html"}).out,
              AllOf(HasSubstr(">Base: out.1, 20"), HasSubstr(">New: out, 20")));
}

TEST_F(ReportFormats, BarsAreSharesOfTheLargestRankedFigure) {
  add_case({{"n", 1}}, {100});
  add_case({{"n", 2}}, {50});
  add_case({{"n", 3}}, {9000}).set("status", "incomplete");
  EXPECT_THAT(report("html"), AllOf(HasSubstr("--share:100%"), HasSubstr("--share:50%")));
}

TEST_F(ReportFormats, AUnitFromALogIsCodeInMarkdown) {
  add_case({{"n", 1}}, {100});
  add_case({{"n", 2}}, {50}).edit("metrics").edit("throughput").set("unit", "@all|<b>");
  EXPECT_THAT(report("markdown"), HasSubstr("50 `@all\\|<b>`"));
}

TEST_F(ReportFormats, AStoredComparisonStillDrawsItsBase) {
  const auto losses = [&](const std::string& last, const Words& flags) {
    return runbench(job("for x in 3 2 " + last + "; do echo tps: 1 loss: $x; done",
                        Words{"--metric", "loss=loss: (\\S+)", "--curve", "loss=1%"} + flags));
  };
  losses("1", {"--out", "base"});
  EXPECT_EQ(losses("1.5", {"--baseline", "base"}).code, 1);
  EXPECT_THAT(runbench({"report", "out", "--format", "html"}).out,
              AllOf(HasSubstr("first differs at step 3"), HasSubstr("loss against the base")));
}

TEST_F(ReportFormats, AThousandCasesFitAFileAndAComment) {
  for (int i = 0; i < 1000; ++i)
    add_case({{"a", i % 10}, {"b", i / 10 % 10}, {"gpus", 1 + i / 100}}, {100.0 + i, 101.0 + i});
  EXPECT_LT(report("html").size(), kTenMegabytes);
  const std::string comment = report("markdown");
  EXPECT_LT(comment.size(), 65'536);
  EXPECT_THAT(comment, HasSubstr("\nThe HTML report has "));
}

TEST_F(ReportFormats, AMillionStepsFitAFileWithTheirSpike) {
  runbench(job("yes 'tps: 100' | head -700000; echo tps: 420; yes 'tps: 100' | head -299999"));
  const std::string page = read("out/report.html");
  EXPECT_LT(page.size(), kTenMegabytes / 100);
  EXPECT_THAT(page, AllOf(HasSubstr(">400</text>"), HasSubstr(">1.0M</text>")));
}

}  // namespace
}  // namespace runbench::test
