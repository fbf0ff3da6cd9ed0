// The logs written here are model-written, in torchtitan's formats.
#include <fmt/format.h>

#include "formats/json.hpp"
#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

using TorchtitanLog = Workspace;

std::string logged(int second, const std::string& text, int rank = 0) {
  return fmt::format("[rank{}]:[titan] 2025-06-04 11:{:02}:{:02},000 - root - INFO - {}\n", rank,
                     second / 60, second % 60, text);
}

std::string step(int number, const std::string& tps, const std::string& loss = "7.5",
                 int second = -1, int rank = 0) {
  return logged(
      second < 0 ? number : second,
      fmt::format(
          "step: {:2}  loss: {}  memory: 30.50GiB(32.51%)  tps: {}  tflops: 1,367.39  mfu: 37.15%",
          number, loss, tps),
      rank);
}

TEST_F(TorchtitanLog, GivesTheMedianThroughputWithoutTheFirstStep) {
  struct Row {
    std::string why, log;
    Value wanted;
  };
  const std::string start = logged(0, "Starting job: x");
  const std::vector<Row> rows{
      {"thousands", step(1, "5") + step(10, "6,150") + step(20, "6,151"), 6150.5},
      {"only the first step", step(1, "5"), {}},
      {"an excerpt from the middle", step(1990, "7"), 7},
      {"colours and padding",
       "\x1b[31mstep:  2  \x1b[32mloss:  7.0  \x1b[38;2;54;234;195mmemory:  3.40GiB(4%)  "
       "\x1b[34mtps: 980  \x1b[35mmfu: N/A\x1b[39m\n",
       980},
      {"the name of 2024", "0: step: 10  loss: 7.0  memory: 3.40GiB(4%)  wps: 2,871  mfu: 53.29%\n",
       2871},
      {"validation",
       step(10, "100") +
           logged(11, "validate step: 10  loss: 4.7  memory: 90.0GiB(99%)  tps: 512,300"),
       100},
      {"glued lines",
       "[rank0]:step: 2  loss: 1  memory: 1GiB(1%)  tps: 10  mfu: 1%[rank1]:step: 2  loss: 1  "
       "memory: 1GiB(1%)  tps: 20  mfu: 1%\n",
       15},
      {"killed mid-number",
       step(10, "100") + "step: 20  loss: 6.55  memory: 30.50GiB(32.51%)  tps: 6,1", 100},
      {"resumed from a checkpoint",
       logged(0, "Training starts at step 501") + step(501, "5") + step(510, "100"), 100},
      {"an appended launch",
       start + step(10, "5") + start + step(1, "5", "9", 60) + step(10, "100", "8", 70), 100},
      {"the same with no announcement",
       step(10, "5") + step(20, "5") + step(1, "5", "9", 60) + step(10, "100", "8", 70), 100},
      {"an older launch after a newer",
       step(10, "5", "9", 100) + step(20, "5", "9", 110) + step(1, "5") + step(10, "100"), 100},
      {"a launch that ran at the same time",
       step(1, "5") + step(20, "5") + step(1, "5", "9", 6) + step(10, "100", "8", 16), 100},
      {"a rank whose log starts earlier",
       step(10, "10") + step(20, "20") + step(5, "30", "7", 5, 1), 20},
      {"a rank that lags", step(10, "10") + step(20, "20") + step(10, "30", "7", 10, 1), 20},
  };
  for (const Row& row : rows)
    EXPECT_EQ(figure(parse_log(row.log), "throughput"), row.wanted) << row.why;
}

TEST_F(TorchtitanLog, GivesLossMemoryAndStepTime) {
  const Value run =
      parse_log(logged(0, "step:  1  loss: 12.0  memory: 41.00GiB(50%)  tps: 5  router_load: 3") +
                step(11, "9", "4.25", 20, 3) + step(11, "9", "-8.0000", 20) +
                logged(21, "validate step: 11  loss: 4.7  memory: 90.0GiB(99%)  tps: 512"));
  EXPECT_EQ(figure(run, "loss"), 4.25);
  EXPECT_EQ(figure(run, "validation_loss"), 4.7);
  EXPECT_EQ(figure(run, "peak_memory"), 41);
  EXPECT_EQ(figure(run, "step_time"), 2000);
  EXPECT_EQ(figure(run, "tflops"), 1367.39);
  EXPECT_EQ(run["steps"], 2);
}

TEST_F(TorchtitanLog, TheSustainedThroughputIncludesWhatItsTimerLeavesOut) {
  // A step takes one second at 100 tps. Each pause takes 10 seconds.
  struct Row {
    const char* why;
    std::vector<int> pauses_after;
    double sustained;
    bool is_validation = true;
    int slow_step = 0;  ///< The timer includes this step's 10 further seconds.
  };
  const std::vector<Row> rows{
      {"no pause", {}, 100},
      {"a validation after each record", {10, 20, 30, 40}, 50},
      {"a validation between two records", {25}, 80},
      {"the first and the last validation do not recur", {1, 50}, 100},
      {"a gap that only the timestamps show, less their uncertainty",
       {20, 40},
       100 - 1600 / 60.0,
       false},
      {"a checkpoint is in tps already", {}, 100 * 49 / 59.0, true, 21},
  };
  for (const Row& row : rows) {
    std::string log;
    for (int number = 1, second = 1; number <= 50; ++number, ++second) {
      if (number == row.slow_step) second += 10;
      const bool is_slow = row.slow_step > 0 && number == row.slow_step + 9;
      if (number == 1 || number % 10 == 0) log += step(number, is_slow ? "50" : "100", "7", second);
      if (std::ranges::count(row.pauses_after, number) == 0) continue;
      second += 10;
      if (row.is_validation)
        log += logged(second, fmt::format("validate step: {}  loss: 4  tps: 512", number));
    }
    const Value run = parse_log(log);
    EXPECT_EQ(figure(run, "throughput"), 100) << row.why;
    EXPECT_NEAR(figure(run, "sustained_throughput").number(), row.sustained, 0.1) << row.why;
  }
}

TEST_F(TorchtitanLog, TellsHowTheRunEnded) {
  const std::string planned =
      logged(0, "Trainer is initialized with local batch size 1, total steps 20 (warmup 2)");
  const std::string done = step(10, "9") + logged(30, "Training completed");
  const std::string rowwise = logged(0, "Float8 training active with recipe rowwise");
  struct Row {
    std::string why, log, wanted;
    Words flags;
  };
  const std::vector<Row> rows{
      {"its closing line", done, "ok"},
      {"its last step", planned + step(20, "9"), "ok"},
      {"killed", planned + step(10, "9"), "incomplete"},
      {"out of data", logged(20, "Ran out of data; last step was canceled.") + done, "incomplete"},
      {"a crash after its last step",
       planned + step(20, "9") + "Traceback (most recent call last):\nOSError: No space left\n",
       "exit"},
      {"a NaN loss that the GPU asserts on",
       step(5, "9") + "Assertion `Loss or gradient norm is not finite` failed.\nCUDA error: "
                      "device-side assert triggered\n",
       "diverged"},
      {"a NaN loss, and training goes on", step(5, "9", "nan") + done, "diverged"},
      {"a loss of minus infinity", step(5, "9", "-inf") + done, "diverged"},
      {"a NaN loss that stops it",
       step(5, "9") + "[rank0]:RuntimeError: Loss is not finite on at least one rank\n",
       "diverged"},
      {"a refused flag",
       logged(0, "torchtitan version: 0.3") + "[rank0]:│ Unrecognized options: false   │\n",
       "usage"},
      {"an old GPU",
       logged(0, "Failed to swap to Float8Linear because float8 is only supported on SM89") + done,
       "usage"},
      {"float8 as asked", rowwise + done, "ok", {"--plugin", "torchtitan", "--recipe", "rowwise"}},
      {"tensorwise as asked",
       logged(0, "Float8 tensorwise scaled training active") + done,
       "ok",
       {"--plugin", "torchtitan", "--recipe", "tensorwise"}},
      {"no float8", done, "usage", {"--plugin", "torchtitan", "--recipe", "rowwise"}},
      {"another recipe",
       rowwise + done,
       "usage",
       {"--plugin", "torchtitan", "--recipe", "rowwise_with_gw_hp"}},
  };
  for (const Row& row : rows) {
    const Value run = parse_log(row.log, row.flags);
    EXPECT_EQ(ending(run), row.wanted) << row.why;
  }
}

TEST_F(TorchtitanLog, OtherTextIsNotMistakenForIt) {
  write("notes.log", "step: 1 of the recipe\n");
  EXPECT_THAT(refusal({"parse", "notes.log"}), HasSubstr("no plugin recognises"));
}

TEST_F(TorchtitanLog, EveryLogOfTheCorpusGivesItsExpectedFigures) {
  if (!fs::exists(corpus_path("torchtitan"))) GTEST_SKIP() << "no corpus";
  const Variables statuses{
      {"completed", "ok"}, {"excerpt", "incomplete"}, {"failed:nccl", "failed:collective"}};
  const Variables names{{"throughput", "median_tps"},
                        {"peak_memory", "peak_memory_gib"},
                        {"loss", "final_loss"},
                        {"mfu", "median_mfu_pct"},
                        {"validation_loss", "last_validation_loss"}};
  int logs = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(corpus_path("torchtitan"))) {
    if (entry.path().extension() != ".log") continue;
    SCOPED_TRACE(entry.path());
    ++logs;
    const Value expected = formats::read_json(entry.path().string() + ".expected.json");
    const Value run = parse_log(read(entry.path()));
    EXPECT_EQ(parse_log(read(entry.path()), {"--plugin", "torchtitan"}), run);

    const std::string& status = expected["status"].text();
    EXPECT_EQ(run["status"].text() +
                  (run["failure"].is_null() ? "" : ':' + run["failure"]["kind"].text()),
              statuses.contains(status) ? statuses.at(status) : status);
    EXPECT_EQ(run["steps"], expected["steps"]);
    for (const auto& [ours, theirs] : names) {
      EXPECT_NEAR(figure(run, ours).if_number().value_or(-1),
                  expected["metrics"][theirs].if_number().value_or(-1), 1e-9)
          << ours;
    }
  }
  EXPECT_GT(logs, 0);
}

TEST_F(TorchtitanLog, ConvertsUnitsAndMultipliers) {
  const Value run = parse_log(
      "step: 1  loss: 3.0  memory: 29.00GiB(31.00%)  tps: 500  mfu: 1.00%\n"
      "step: 2  loss: 2.0  memory: 30720.00MiB(32.00%)  tps: 6.3k  mfu: 9.00%\n");
  EXPECT_EQ(run["metrics"]["peak_memory"]["value"], 30);
  EXPECT_EQ(run["metrics"]["throughput"]["value"], 6300);
}

}  // namespace
}  // namespace runbench::test
