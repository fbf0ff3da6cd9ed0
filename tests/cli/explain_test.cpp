#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

class Explaining : public ShellJobs {
 protected:
  Finished explain(const std::string& log, const Words& flags = {}) {
    return runbench(Words{"parse", "--explain", "-", "--plugin", "command", "--metric",
                          "throughput=tps: (\\S+)"} +
                        flags,
                    log);
  }
};

TEST_F(Explaining, NamesTheLinesBehindEachFigure) {
  const std::string out =
      explain(
          "start\ntps: 3 mem 7\ntps: 100 mem 9\nsaved\ntps: 101 mem 8\ntps: 99\ntps: 100\ntps: "
          "102\n",
          {"--metric", "mem=mem (\\d+)", "--metric", "mem.summary=max", "--metric", "x=x=(\\d+)"})
          .out;
  EXPECT_THAT(out, HasSubstr(R"(: the median of 5 values, from line 3 to line 8
  left out as warm-up (auto): 1 value, from line 2
  line 3 gave 100 at step 2
    | tps: 100 mem 9
  line 8 gave 102 at step 6
    | tps: 102
)"));
  EXPECT_THAT(out,
              HasSubstr("the max of 3 values, from line 2 to line 5\n  line 3 gave 9 at step 2"));
  EXPECT_THAT(out, HasSubstr("x has no value: no line gave one"));
}

TEST_F(Explaining, QuotesTheRightPartOfALineAndNothingHarmful) {
  env["HF_TOKEN"] = "hf_0123456789abcdef";
  const std::string padding(200, '.');
  const std::string out =
      explain("tps: 5 \a hf_0123456789abcdef\r" + padding + " tps: 6 " + padding + '\n').out;
  EXPECT_THAT(out, AllOf(HasSubstr("${HF_TOKEN}"), HasSubstr("tps: 6"), Not(HasSubstr("\a")),
                         Not(HasSubstr(padding))));
  EXPECT_THAT(out, HasSubstr("warning: 2 steps after the warm-up"));
}

TEST_F(Explaining, ChangesNoFigureAndKeepsOutOfJson) {
  const Value launched = json_of(
      job("echo tps: 1; echo tps: 3 > $1/more.log", {"--log-files", "more.log"}, {"{run_dir}"}));
  const Finished explained = runbench({"parse", "out", "--explain", "--format", "json"});
  EXPECT_EQ(run_of(explained.json()), run_of(launched));
  EXPECT_THAT(explained.err, AllOf(HasSubstr("== out/runs/default/1/train.log"),
                                   HasSubstr("from line 1 to line 1 of more.log")));
  EXPECT_THAT(refusal({"parse", "--explain", "out/results.json"}),
              HasSubstr("no lines to explain"));
}

}  // namespace
}  // namespace runbench::test
