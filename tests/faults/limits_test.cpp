// Past a stated limit, input is refused within a cap on memory and on processor time.
#include "formats/text.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

constexpr std::size_t kMib = std::size_t{1} << 20U;

std::string times(std::size_t count, const std::string& piece) {
  std::string text;
  text.reserve(count * piece.size());
  while (count-- > 0) text += piece;
  return text;
}

class Limits : public Workspace {
 protected:
  Finished capped(const Words& arguments) {
#ifdef RUNBENCH_IS_SANITIZED
    const std::string caps = ":";  // A sanitizer reserves terabytes.
#else
    const std::string caps = "ulimit -v 1048576; ulimit -t 120";
#endif
    return execute(Words{"sh", "-c", caps + "; exec \"$@\"", "sh", build_path("bin/runbench")} +
                   arguments);
  }

  void expect_refusal(const Words& arguments, const std::string& wanted) {
    const Finished finished = capped(arguments);
    EXPECT_EQ(finished.code, 2) << wanted;
    EXPECT_THAT(finished.err, HasSubstr(wanted));
  }

  /// A file of that size, which takes no room.
  std::string padded(const std::string& name, const std::string& head, std::size_t size) const {
    fs::resize_file(write(name, head), size);
    return name;
  }

  const std::string kSuite = "plugin: command\noptions: {command: ['true']}\n";
  const std::string kBaseline = R"({"format": 1, "kind": "baseline", "cases": )";
};

TEST_F(Limits, TheCurvesOfALongRunAreStoredWithinTheCap) {
  write("train.awk", R"awk(BEGIN {
    for (i = 1; i <= 400000; ++i)
      print " iteration " i "/400000 | elapsed time per iteration (ms): 9.5 |" \
            " throughput per GPU (TFLOP/s/GPU): 7.5 | lm loss: 2.5 | grad norm: 1.5 |"
  })awk");
  const Finished run = capped({"--plugin", "command", "--parser", "mindspeed", "--out", "out", "--",
                               "awk", "-f", "train.awk"});
  ASSERT_EQ(run.code, 0) << run.err;
  EXPECT_EQ(execute({"grep", "-c", "^ *2[.]5,\\?$", "out/results.json"}).out, "400000\n");
}

TEST_F(Limits, OfASuitesText) {
  expect_refusal({"plan", padded("s.yaml", kSuite, 3 * kMib)}, "limit of 2 MiB");
  expect_refusal({"plan", write("s.yaml", times(2 * kMib, "["))}, "deeper than 100");

  std::string aliases = "x-0: &a0 " + times(kMib, "x") + '\n';
  for (int i = 1; i < 9; ++i) {
    aliases += "x-" + std::to_string(i) + ": &a" + std::to_string(i) + " [" +
               times(10, "*a" + std::to_string(i - 1) + ", ") + "]\n";
  }
  expect_refusal({"plan", write("s.yaml", aliases)}, "more than 256 MiB");

  const std::string anchors = "x-0: &a " + times(kMib, "x") + "\nx-1: " + times(90, "&b [") +
                              times(100, "*a, ") + times(90, "]");
  expect_refusal({"plan", write("s.yaml", anchors)}, "more than 256 MiB");
}

TEST_F(Limits, OfCasesAndRuns) {
  const auto axes = [&](const std::string& names) {
    Words words{"run", write("s.yaml", kSuite)};
    for (const char name : names) words = words + Words{"--matrix", name + std::string("=0,1,2,3")};
    return words;
  };
  expect_refusal(axes("abcdefghijklmnopqrstuvwxyz"), "more than 100000 cases");
  expect_refusal(axes("") + Words{"--repeat", "2000000000"}, "expected at most 100000");
  expect_refusal(axes("ab") + Words{"--repeat", "100000"}, "limit of 1000000 runs");
  expect_refusal({"ab", "s.yaml", "--a", "env.X=1", "--b", "env.X=2", "--max-repeat", "2000000000"},
                 "at most 100000");
  EXPECT_FALSE(fs::exists(path("runbench-results")));
}

TEST_F(Limits, OfJson) {
  expect_refusal({"report", padded("b.json", kBaseline, 513 * kMib)}, "limit of 512 MiB");
  expect_refusal({"report", write("b.json", kBaseline + times(kMib, "["))}, "deeper than 100");
  expect_refusal({"report", write("b.json", kBaseline + '[' + times(20'000, times(1000, "0,")))},
                 "limit of 20 million values");
}

TEST_F(Limits, ALineOfAnyLengthIsRead) {
  const Finished finished =
      capped({"parse", padded("a.log", "tps: 7 " + times(2 * kMib, "x"), 64 * kMib), "--plugin",
              "command", "--metric", "throughput=tps: (\\S+)", "--format", "json"});
  const Value run = finished.json()["cases"].list().at(0)["runs"].list().at(0);
  EXPECT_EQ(run["metrics"]["throughput"]["value"], 7);
}

}  // namespace
}  // namespace runbench::test
