// Logs of the transformers Trainer.
#include <fmt/format.h>

#include "formats/text.hpp"
#include "plugins/fms_checkout.hpp"

namespace runbench::test {
namespace {

const std::string kStep = "{'loss': 2.5, 'grad_norm': 1.0, 'epoch': 0.5}\n";
const std::string kClosing =
    "{'train_runtime': 8.0, 'train_steps_per_second': 2.5, 'train_tokens_per_second': 900.5, "
    "'train_loss': 2.75, 'epoch': 1.0}\n";

using FmsParse = FmsCheckout;

TEST_F(FmsParse, ReadsTransformers4) {
  const Value run = parse_log(kStep + "{'eval_loss': 3.5, 'epoch': 0.5}\n" + kClosing);
  EXPECT_EQ(run["status"], "ok");
  EXPECT_EQ(run["steps"].integer(), 1);
  EXPECT_EQ(figure(run, "loss"), 2.75);
  EXPECT_EQ(figure(run, "eval_loss"), 3.5);
  EXPECT_EQ(figure(run, "step_time"), 400);
  EXPECT_EQ(figure(run, "throughput"), 900.5);
  EXPECT_EQ(run["metrics"]["throughput"]["unit"], "tokens/s/GPU");
  EXPECT_TRUE(run["metrics"]["peak_memory"]["value"].is_null());
}

TEST_F(FmsParse, ReadsTransformers5WhoseTokenRateIsForTheWholeJob) {
  const Value run = parse_log(
      "{'loss': '5.5', 'epoch': '0.5', 'train_runtime': '1', 'train_tokens_per_second': '2000'}\n"
      "{'loss': '4.5', 'epoch': '1', 'train_runtime': '2', 'train_tokens_per_second': '1.2e+04'}\n"
      "{'train_runtime': '2.5', 'train_loss': '5', 'epoch': '1'}\n");
  EXPECT_EQ(run["steps"].integer(), 2);
  EXPECT_EQ(figure(run, "loss"), 5);
  EXPECT_EQ(figure(run, "train_runtime"), 2.5);
  EXPECT_EQ(figure(run, "throughput"), 12000);
  EXPECT_EQ(run["metrics"]["throughput"]["unit"], "tokens/s");
  EXPECT_TRUE(run["metrics"]["train_tokens_per_second"].is_null());
}

TEST_F(FmsParse, WorksOutTorchMemoryFromSignedDeltas) {
  const Value run = parse_log(
      "{'train_runtime': 1, 'train_loss': 1, 'before_init_mem_gpu': 5368709120, "
      "'init_mem_gpu_alloc_delta': 1073741824, 'train_mem_gpu_alloc_delta': -4294967296, "
      "'train_mem_gpu_peaked_delta': 8589934592}\n");
  EXPECT_EQ(figure(run, "mem_torch_mem_alloc_in_bytes"), 6442450944);
  EXPECT_EQ(figure(run, "mem_peak_torch_mem_alloc_in_bytes"), 10737418240);
  EXPECT_EQ(figure(run, "peak_memory"), 10);
}

TEST_F(FmsParse, FindsRecordsAmongNoise) {
  struct Row {
    std::string why, log;
    int steps;
    double loss;
  };
  const Row rows[] = {
      {"between progress bars", "\r 5%|#| 1/20\x1b[A{'loss': 2.5, 'epoch': 1}\r10%|#| 2/20\n", 1,
       2.5},
      {"glued together", "{'loss': 3, 'epoch': 1}{'loss': 2, 'epoch': 2}\n", 2, 2},
      {"other values", "{'a': None, 'b': [1, {'loss': 9}], 'c': 'x, }', 'loss': 4}\n", 1, 4},
      {"tensors", "{'loss': tensor(1.5, device='cuda:0'), 'lr': np.float64(1e-05)}\n", 1, 1.5},
      {"a bare number", "42\n" + kStep, 1, 2.5},
      {"killed mid-record", kStep + "{'loss': 1.2, 'grad_norm': 0.", 1, 2.5},
      {"started again after the end", kStep + kStep + kClosing + kStep, 1, 2.5},
      {"started again after a crash", kStep + "{'loss': 1, 'epoch': 0.7}\n" + kStep, 1, 2.5},
  };
  for (const Row& row : rows) {
    const Value run = parse_log(row.log, {"--plugin=fms"});
    EXPECT_EQ(run["status"], "incomplete") << row.why;
    EXPECT_EQ(run["steps"].integer(), row.steps) << row.why;
    EXPECT_EQ(figure(run, "loss"), row.loss) << row.why;
  }
}

TEST_F(FmsParse, NoticesAResumedRun) {
  const std::string first = "{'loss': 3, 'epoch': 0.1}\n{'loss': 2, 'epoch': 0.7}\n";
  const auto warnings = [&](const std::string& log) {
    return texts(parse_log(log + kClosing, {"--plugin=fms"})["warnings"]);
  };
  EXPECT_THAT(warnings(first + "{'loss': 2, 'epoch': 0.5}\n"), Contains(HasSubstr("resumes")));
  EXPECT_THAT(warnings(first + "{'loss': 2, 'epoch': 0.7}\n"), Not(Contains(HasSubstr("resumes"))));
}

TEST_F(FmsParse, UsesTheSpeedThatTheLogHas) {
  struct Row {
    std::string log;
    double throughput;
    std::string unit;
  };
  const std::string closing = "{'train_runtime': 8.0, 'train_loss': 2.5, ";
  const Row rows[] = {
      {closing + "'train_samples_per_second': 20, 'train_steps_per_second': 2.5}\n", 20,
       "samples/s"},
      {closing + "'train_steps_per_second': 2.5}\n", 2.5, "steps/s"},
      {"{'loss': 2, 'epoch': 1, 'train_speed(s/it)': 4.0}\n", 0.25, "steps/s"},
      {"{'loss': 3, 'epoch': 1, 'avg_tokens_per_second': 9}\n"
       "{'loss': 2, 'epoch': 2, 'avg_tokens_per_second': 64}\n",
       64, "tokens/s"},
  };
  for (const Row& row : rows) {
    const Value run = parse_log(row.log);
    EXPECT_EQ(figure(run, "throughput"), row.throughput) << row.log;
    EXPECT_EQ(run["metrics"]["throughput"]["unit"], row.unit) << row.log;
  }
  write("stock.log", closing + "'train_samples_per_second': 77.5}\n");
  const std::string table = runbench({"parse", "stock.log", "--format", "fms-benchmarks"}).out;
  EXPECT_THAT(table, HasSubstr(",train_samples_per_second,train_steps_per_second,"
                               "train_tokens_per_second"));
  EXPECT_THAT(table, ::testing::ContainsRegex(",77.5,,\r?\n"));
}

TEST_F(FmsParse, ComparesTheLossOfAResumedRunOnlyOverTheSameSteps) {
  const auto log = [](int first_record, double factor) {
    std::string text = first_record > 1 ? "Continuing training from global step 60\n" : "";
    for (int record = first_record; record <= 5; ++record)
      text += fmt::format("{{'loss': {}, 'epoch': {}}}\n", factor * (6 - record), record / 5.0);
    return text + "{'train_runtime': 40.0, 'train_loss': 3.0, 'epoch': 1.0}\n";
  };
  const auto exit_code = [&](const std::string& base, const std::string& candidate) {
    write("base.log", base);
    write("new.log", candidate);
    return runbench({"compare", "base.log", "new.log", "--margin=throughput=off"}).code;
  };
  EXPECT_EQ(exit_code(log(1, 1), log(4, 1.2)), 3);
  EXPECT_EQ(exit_code(log(4, 1), log(1, 1)), 3);
  EXPECT_EQ(exit_code(log(3, 1), log(4, 1.2)), 3);
  EXPECT_EQ(exit_code(log(4, 1), log(4, 1.2)), 1);
  EXPECT_EQ(exit_code(log(4, 1), log(4, 1)), 0);

  write("fresh.log", log(1, 1));
  for (const auto& [night, day] : {std::pair("fresh.log", "01"), std::pair("new.log", "02")})
    runbench({"history", "add", night, "--db=nights.db",
              fmt::format("--time=2026-03-{}T00:00:00Z", day)});
  write("tonight.log", "Starting\n" + log(1, 1.001));
  EXPECT_EQ(
      runbench({"compare", "--history=nights.db", "tonight.log", "--margin=throughput=off"}).code,
      0);
}

TEST_F(FmsParse, DoesNotJudgeTheClosingFiguresOfAResumedRun) {
  const std::string records = "{'loss': 2.5, 'epoch': 0.8}\n{'loss': 1.5, 'epoch': 1.0}\n";
  const auto closing = [](const std::string& loss) {
    return "{'train_runtime': 40.0, 'train_samples_per_second': 20.0, 'train_steps_per_second': "
           "2.5, 'train_loss': " +
           loss + ", 'epoch': 1.0}\n";
  };
  const auto bar = [](const std::string& first) {
    return "  0%|  | 0/100 [00:00<?, ?it/s]\r 61%|# | " + first + "\n";
  };
  struct Row {
    std::string why, log;
    double loss;
    Value throughput;
  };
  const Row rows[] = {
      {"transformers 4 says so",
       "Continuing training from global step 60\n" + records + closing("0.8"),
       2,
       {}},
      {"transformers 5 says so, and logs no step",
       "Resuming training from checkpoint with epoch 0 and global step 60\n" + closing("0.8"),
       2,
       {}},
      {"the records start late", records + closing("0.8"), 2, {}},
      {"the bar jumps", bar("61/100 [00:01<00:00, 61.00it/s]") + closing("0.8"), 2, {}},
      {"the bar jumps after a short step",
       bar("61/100 [00:00<00:00, 400.00it/s]") + closing("0.8"),
       2,
       {}},
      {"only the start of the log is missing", records + closing("2.9"), 2.9, 20},
      {"the bar is drawn seldom", bar("61/100 [00:24<00:16, 2.50it/s]") + closing("0.8"), 0.8, 20},
      {"the first steps are fast", bar("9/100 [00:00<00:01, 88.00it/s]") + closing("0.8"), 0.8, 20},
  };
  for (const Row& row : rows) {
    const Value run = parse_log(row.log);
    EXPECT_EQ(run["status"], "ok") << row.why;
    EXPECT_EQ(figure(run, "loss"), row.loss) << row.why;
    EXPECT_EQ(run["metrics"]["throughput"]["value"], row.throughput) << row.why;
    EXPECT_EQ(run["warnings"].list().size(), row.throughput.is_null() ? 1U : 0U) << row.why;
  }

  const Value counted = parse_log(
      "Continuing training from global step 60\n"
      "{'loss': 2, 'epoch': 0.8, 'train_runtime': 10, 'train_tokens_per_second': 400}\n"
      "{'loss': 2, 'epoch': 1.0, 'train_runtime': 20, 'train_tokens_per_second': 250}\n" +
      closing("0.8"));
  EXPECT_EQ(figure(counted, "throughput"), 100) << "the tokens between its own records";
}

TEST_F(FmsParse, ARunThatStopsEarlyIsNotCreditedWithItsPlannedSteps) {
  const auto bar = [](int count, const std::string& elapsed) {
    return " 10%|# | " + std::to_string(count) + "/100 [" + elapsed + "<09:00, 1.00it/s]\n";
  };
  const std::string closing =
      "{'train_runtime': 50.0, 'train_samples_per_second': 16.0, 'train_steps_per_second': 2.0, "
      "'train_loss': 2.5, 'epoch': 1.0}\n";
  struct Row {
    std::string why, bars;
    double throughput;
  };
  const Row rows[] = {
      {"half of the steps", bar(1, "00:01") + bar(50, "00:49"), 8},
      {"a long evaluation at the end", bar(1, "00:00") + bar(75, "00:20") + bar(75, "00:49"), 12},
      {"a bar that lags", bar(1, "00:01") + bar(98, "00:49"), 16},
      {"a slow first step, and a bar that lags", bar(1, "00:48") + bar(80, "00:49"), 16},
      {"few drawings, and a slightly faster end", bar(10, "00:05") + bar(80, "00:42"), 16},
      {"a slow start with no later drawing", bar(1, "00:01") + bar(10, "00:25"), 16},
      {"an excerpt", bar(1, "00:00") + bar(20, "00:10"), 16},
  };
  for (const Row& row : rows) {
    const Value run = parse_log(bar(0, "00:00") + row.bars + closing);
    EXPECT_EQ(figure(run, "throughput"), row.throughput) << row.why;
    EXPECT_NEAR(figure(run, "step_time"), 8000 / row.throughput, 1e-6) << row.why;
  }
}

TEST_F(FmsParse, TheBarRestoresTheDigitsOfALowRate) {
  struct Row {
    std::string why;
    double seconds;
    std::string samples, steps;
    double throughput;
  };
  const Row rows[] = {
      {"the rate was rounded up", 11020, "0.015", "0.002", 160.0 / 11020},
      {"the rate was rounded down", 11040, "0.014", "0.002", 160.0 / 11040},
      {"no whole batch fits", 2000, "0.075", "0.01", 0.075},
      {"the rate has enough digits", 300, "0.533", "0.067", 0.533},
  };
  for (const Row& row : rows) {
    const Value run = parse_log(fmt::format(
        " 5%|# | 1/20 [00:09<09:00, 9.00s/it]\n100%|#| 20/20 [04:59<00:00, 9.00s/it]\n"
        "{{'train_runtime': {}, 'train_samples_per_second': {}, 'train_steps_per_second': {}, "
        "'train_loss': 2.5}}\n",
        row.seconds, row.samples, row.steps));
    EXPECT_NEAR(figure(run, "throughput"), row.throughput, 1e-9) << row.why;
    EXPECT_NEAR(figure(run, "step_time"), 1000 * row.seconds / 20, 1e-3) << row.why;
  }
}

TEST_F(FmsParse, EveryCompleteStageCountsInTheSustainedThroughput) {
  const std::string slow = kStep + formats::replaced(kClosing, "900.5", "299.5");
  const Value run = parse_log(slow + kStep + kClosing);
  EXPECT_EQ(figure(run, "throughput"), 900.5);
  EXPECT_EQ(figure(run, "sustained_throughput"), 600);

  write("fast.log", kStep + kClosing + kStep + kClosing);
  write("slow.log", slow + kStep + kClosing);
  EXPECT_EQ(runbench({"compare", "fast.log", "slow.log"}).code, 1);
  EXPECT_EQ(runbench({"compare", "slow.log", "slow.log"}).code, 0);
}

TEST_F(FmsParse, ANormThatNeverChangesDoesNotShowThatAStepWasApplied) {
  const auto with_norms = [&](const std::string& second) {
    const std::string start = "{'loss': 2.5, 'learning_rate': 0.0, 'epoch': 0.5, 'grad_norm': ";
    return parse_log(start + "1.414}\n" + start + second + "}\n" + kClosing)["status"];
  };
  EXPECT_EQ(with_norms("1.414"), "failed");
  EXPECT_EQ(with_norms("1.2"), "ok");
}

TEST_F(FmsParse, TimesAnUnfinishedOrResumedRunByItsBar) {
  const auto bar = [](const std::string& count, const std::string& elapsed) {
    return " 10%|# | " + count + " [" + elapsed + "<09:00, 9.00it/s]\n";
  };
  const auto step = [&](const std::string& count, const std::string& elapsed) {
    return bar(count, elapsed) + kStep + bar(count, elapsed);
  };
  const std::string start = bar("0/100", "00:00");
  const std::string steps = step("61/100", "00:09") + step("71/100", "00:39");
  const std::string other_bar = bar("1/900", "00:01") + bar("900/900", "05:00");
  const auto short_bar = [](const std::string& rate) {
    return " 1%|# | 1/100 [00:30<09:00, 30.0s/it]\n" + kStep + " 4%|# | 4/100 [00:42<09:00, " +
           rate + "]\n";
  };
  struct Row {
    std::string why, log;
    Value step_time;
  };
  const Row rows[] = {
      {"unfinished", start + steps, 3000},
      {"resumed", "Continuing training from global step 60\n" + start + steps + kClosing, 3000},
      {"among other bars", other_bar + start + steps + other_bar, 3000},
      {"launched twice", start + step("90/100", "00:01") + start + steps, 3000},
      {"only another bar", other_bar + kStep + kStep, {}},
      {"too short for whole seconds", start + step("1/100", "00:01") + step("9/100", "00:03"), {}},
      {"short, with a rate that the seconds confirm", short_bar("4.00s/it"), 4000},
      {"short, with a rate that still holds the start-up", short_bar("9.00s/it"), {}},
      {"finished", start + step("1/100", "00:09") + step("100/100", "00:39") + kClosing, 400},
  };
  for (const Row& row : rows)
    EXPECT_EQ(parse_log(row.log)["metrics"]["step_time"]["value"], row.step_time) << row.why;
}

TEST_F(FmsParse, FailsARunThatTrainedNothing) {
  const auto closing = [](const std::string& seconds, const std::string& rate) {
    return "{'train_runtime': " + seconds + ", 'train_steps_per_second': " + rate +
           ", 'train_loss': 0.0}\n";
  };
  const std::string stuck = "{'loss': 2.5, 'grad_norm': None, 'learning_rate': 0.0, 'epoch': 1}\n";
  const std::vector<std::pair<std::string, std::string>> rows{
      {"Continuing training from global step 50\n" + closing("2.0", "25"), "no_metrics"},
      {closing("0.004", "12500"), "no_metrics"},
      {"0%| | 0/10 [00:00<?, ?it/s]\r11it [00:00, 110.00it/s]\n"
       "{'train_runtime': 0.1, 'train_steps_per_second': 100, 'train_loss': 0.01}\n",
       "no_metrics"},
      {"0%| | 0/50 [00:00<?, ?it/s]\r2%|#| 1/50 [00:00<00:00, 99it/s]\n" + closing("0.5", "100"),
       "diverged"},
      {closing("20", "2.5"), "diverged"},
      {stuck + stuck + kClosing, "diverged"},
  };
  for (const auto& [log, kind] : rows) EXPECT_EQ(parse_log(log)["failure"]["kind"], kind) << log;
}

TEST_F(FmsParse, ReadsTheMemoryThatARecordGives) {
  const std::vector<std::pair<std::string, Value>> rows{
      {"'memory(GiB)': 6.5", 6.5},
      {"'memory/max_allocated (GiB)': 6.5, 'total_memory_available (GB)': 94", 6.5},
      {"'gpu_mem_mb': 512", 0.5},
      {"'cpu_memory_gb': 9", {}},
  };
  for (const auto& [field, wanted] : rows) {
    const Value run = parse_log("{'loss': 3, 'epoch': 0.1, " + field + "}\n" + kStep + kClosing);
    EXPECT_EQ(run["metrics"]["peak_memory"]["value"], wanted) << field;
  }
}

TEST_F(FmsParse, WarnsOfANanInAnEvaluation) {
  const Value run = parse_log(kStep + "{'eval_loss': nan, 'epoch': 0.5}\n" + kClosing);
  EXPECT_EQ(run["status"], "ok");
  EXPECT_THAT(texts(run["warnings"]), ElementsAre("eval_loss is NaN"));
}

TEST_F(FmsParse, RefusesATablePastItsLimits) {
  const std::string header = "framework_config,num_gpus,train_loss\n";
  write("wide.csv", header + "none,1,2" + std::string(20000, ',') + '\n');
  EXPECT_THAT(refusal({"parse", "wide.csv"}),
              HasSubstr("wide.csv:2: error: this row has more than 16384 cells"));
  fs::resize_file(write("large.csv", header), std::uintmax_t{1} << 30U);
  EXPECT_THAT(refusal({"parse", "large.csv"}), HasSubstr("the limit of 64 MiB"));
}

TEST_F(FmsParse, TellsDivergenceFromASkippedStep) {
  for (const char* record : {"{'loss': nan, 'epoch': 1}\n", "{'loss': 'nan', 'epoch': '1'}\n",
                             "{'loss': 0.0, 'grad_norm': nan, 'epoch': 1}\n"}) {
    const Value failure = parse_log(kStep + record + kClosing)["failure"];
    EXPECT_EQ(failure["kind"], "diverged") << record;
    EXPECT_EQ(failure["line"], 2) << record;
  }
  const std::string skipped = "{'loss': 2.5, 'grad_norm': inf, 'epoch': 0.5}\n";
  EXPECT_THAT(parse_log(skipped + kStep + kClosing)["warnings"].list(), IsEmpty());
  EXPECT_EQ(parse_log(kStep + skipped + kClosing)["failure"]["kind"], "diverged");
  EXPECT_EQ(parse_log(kStep + skipped + kStep + skipped + kClosing)["status"], "ok");
}

TEST_F(FmsParse, FindsANanLossThatTheTrainersMeansHide) {
  const std::string nan_norm = "{'loss': 2.5, 'grad_norm': nan, 'epoch': 0.5}\n";
  const std::string evaluation = "{'eval_loss': 3.5, 'epoch': 0.5}\n";
  const std::string nan_evaluation = "{'eval_loss': nan, 'epoch': 1.0}\n";
  const std::string dropped = formats::replaced(nan_norm, "2.5", "1.9");
  const std::string steady = kStep + kStep + kStep;
  struct Row {
    std::string why, log;
    bool fails;
  };
  const std::vector<Row> rows{
      {"it began within the last record", steady + dropped + kClosing, true},
      {"the evaluation confirms it", kStep + nan_norm + kClosing + nan_evaluation, true},
      {"it began after the last record", kStep + evaluation + kClosing + nan_evaluation, true},
      {"fp16 skipped the last step", steady + nan_norm + kClosing, false},
      {"too few records show what is usual", kStep + dropped + kClosing, false},
      {"the model still evaluates", steady + dropped + evaluation + kClosing, false},
      {"no step has a record, and no evaluation is finite", kClosing + nan_evaluation, false},
      {"training went on", evaluation + nan_evaluation + kStep + kClosing, false},
      {"no evaluation is finite", nan_evaluation + kStep + kClosing + nan_evaluation, false},
  };
  for (const Row& row : rows) {
    const Value run = parse_log("fp16=True,\n" + row.log);
    EXPECT_EQ(run["status"], row.fails ? "failed" : "ok") << row.why;
    if (row.fails) {
      EXPECT_EQ(run["failure"]["kind"], "diverged") << row.why;
    }
  }
}

}  // namespace
}  // namespace runbench::test
