// The terminal's summary of a sweep.
#include "cli/made_up_results.hpp"
#include "formats/unicode.hpp"
#include "support/snapshot.hpp"

namespace runbench::test {
namespace {

class SummarySnapshot : public MadeUpResults {
 protected:
  void expect_summary(const std::string& name) {
    const std::string text = report("terminal");
    for (const std::string& line : formats::split(text, "\n"))
      EXPECT_LE(formats::display_width(line), 100) << line;
    expect_snapshot("summary-" + name + ".txt", text);
  }
};

TEST_F(SummarySnapshot, ATieIsWithinTheNoiseOfTheBest) {
  add_case({{"kernel", "fast"}}, {100, 101, 102});
  add_case({{"kernel", "noisy"}}, {92, 97, 102});
  add_case({{"kernel", "steady"}}, {96, 96.1, 96.2});
  add_case({{"kernel", "erratic"}}, {10, 50, 100});
  expect_summary("tie-by-noise");
  expect_snapshot("summary-tie-by-noise.md", report("markdown"));
}

TEST_F(SummarySnapshot, WithSingleRunsATieIsWithinOnePercent) {
  for (const double rate : {1000, 991, 989}) add_case({{"rate", rate}}, {rate});
  expect_summary("tie-by-share");
}

TEST_F(SummarySnapshot, EachGroupHasItsOwnBest) {
  best_by = {"data"};
  for (const int batch : {1, 2}) {
    add_case({{"data", "a"}, {"batch", batch}}, {100.0 * batch});
    add_case({{"data", "b"}, {"batch", batch}}, {10.0 / batch});
  }
  expect_summary("groups");
}

TEST_F(SummarySnapshot, ColumnsThatDoNotFitAreNamed) {
  for (char letter = 'a'; letter <= 'l'; ++letter)
    columns.push_back(std::string("metric_") + letter);
  for (const int batch : {1, 2}) add_case({{"batch", batch}, {"model", "tiny"}}, {1.0 * batch});
  expect_summary("many-columns");
}

TEST_F(SummarySnapshot, WideParametersBecomeHeadingsAndAreNeverCut) {
  const std::string stem(78, 'm');
  for (const char* model : {"-one", "-two"}) {
    for (const int batch : {8, 16})
      add_case({{"model", stem + model}, {"batch", batch}}, {1.0 * batch});
  }
  expect_summary("wide-parameters");
}

TEST_F(SummarySnapshot, AFolderThatLongPathsShareStandsOnce) {
  const std::string folder = "/" + std::string(76, 'f') + "/";
  add_case({{"log", folder + "bf16.log"}}, {1});
  add_case({{"log", folder + "float8.log"}}, {2});
  expect_summary("shared-directory");
}

TEST_F(SummarySnapshot, AFigureInAnotherUnitIsNotRanked) {
  for (const int batch : {1, 2}) add_case({{"batch", batch}}, {1.0 * batch});
  add_case({{"batch", 3}}, {50}).edit("metrics").edit("throughput").set("unit", "words/s");
  expect_summary("other-unit");
}

TEST_F(SummarySnapshot, ASkippedRunSaysWhy) {
  add_case({{"batch", 8}}, {1});
  add_skipped({{"batch", 64}}, "batch=32 ran out of memory");
  EXPECT_THAT(report("terminal"), HasSubstr("\nNot run\n  batch=64: batch=32 ran out of memory\n"));
  for (const char* format : {"markdown", "junit", "html"})
    EXPECT_THAT(report(format), HasSubstr("batch=32 ran out of memory")) << format;
}

}  // namespace
}  // namespace runbench::test
