// The logs written here are model-written, in the formats of Megatron and its descendants.
#include <numeric>

#include "plugins/megatron_log.hpp"

namespace runbench::test {
namespace {

using MindspeedLog = Workspace;

const std::string kTime = "elapsed time per iteration (ms): 100.0 | ";

std::string healthy(int iteration, int planned = 3, const std::string& loss = "2.500000E+00") {
  return megatron_record(iteration, planned,
                         kTime + "lm loss: " + loss + " | loss scale: 1.0 | grad norm: 1.500 |");
}

std::string unterminated(std::string line) {
  line.pop_back();
  return line;
}

TEST_F(MindspeedLog, ReadsTimesInSecondsAndSeesDivergenceInAnyRecord) {
  const std::string seconds = "elapsed time per iteration (s): 1.5 | ";
  std::string log;
  for (int i = 1; i <= 6; ++i)
    log += megatron_record(i, 7, seconds + "lm loss: 2.5 | loss scale: 1.0 |");
  EXPECT_EQ(parse_log(log)["metrics"]["step_time"]["value"], 1500);
  for (const int iteration : {6, 7}) {
    EXPECT_EQ(
        ending(parse_log(
            log + megatron_record(iteration, 7, seconds + "loss scale: 1.0 | grad norm: nan |"))),
        "diverged");
  }
}

TEST_F(MindspeedLog, TheSustainedSpeedIncludesThePausesThatMegatronLeavesOut) {
  const std::string save = "    save-checkpoint ..........: (299.00, 300.00)\n";
  const std::string evaluation = "3:     evaluate ..........: 200.00\n";
  struct Row {
    std::string why, timers;
    int after;
    double wanted;
    bool has_timestamps = true;
  };
  const std::vector<Row> rows{
      {"both kinds", save + evaluation, 8, 150},
      {"another timer", "    forward-backward ..........: (90.00, 95.00)\n", 8, 100},
      {"in the warm-up", save, 2, 100},
      {"after the last iteration", save, 15, 100},
      {"an old version, whose iteration includes it", save, 8, 100, false},
  };
  for (const Row& row : rows) {
    std::string log;
    for (int i = 1; i <= 15; ++i) {
      const std::string record = healthy(i, 15);
      log += record.substr(row.has_timestamps ? 0 : record.find(" iteration"));
      if (i == row.after) log += row.timers;
    }
    const Value run = parse_log(log);
    EXPECT_EQ(figure(run, "step_time"), 100) << row.why;
    EXPECT_EQ(figure(run, "sustained_step_time"), row.wanted) << row.why;
  }
}

TEST_F(MindspeedLog, TheWarmupOfTheSustainedSpeedCountsIterations) {
  const auto log_of = [](int slow_records, const std::string& after_second = "") {
    std::string log;
    for (int i = 1; i <= 10; ++i) {
      log += megatron_record(100 * i, 1000,
                             fmt::format("elapsed time per iteration (ms): {}.0 | lm loss: 2.5 |",
                                         i <= slow_records ? 1000 : 100));
      if (i == 2) log += after_second;
    }
    return log;
  };
  const struct {
    const char* why;
    std::string log;
    Words flags;
    double sustained;
  } rows[] = {
      {"the first record holds the warm-up", log_of(1), {}, 100},
      {"the first half is slow", log_of(5), {}, 500},
      {"an early pause counts", log_of(1, "    evaluate ..........: 9000.00\n"), {}, 110},
      {"the user's warm-up counts records", log_of(5), {"--plugin=mindspeed", "--warmup=6"}, 100},
  };
  for (const auto& row : rows) {
    const Value run = parse_log(row.log, row.flags);
    EXPECT_EQ(figure(run, "step_time"), 100) << row.why;
    EXPECT_NEAR(figure(run, "sustained_step_time").number(), row.sustained, 1e-9) << row.why;
  }
}

TEST_F(MindspeedLog, ARunWithinTheDefaultWarmupLeavesOutOnlyItsFirstRecord) {
  std::string log;
  for (int i = 1; i <= 5; ++i) {
    log += megatron_record(
        i, 5, fmt::format("elapsed time per iteration (ms): {}.0 | lm loss: 2.5 |", 100 - 10 * i));
  }
  const Value run = parse_log(log);
  EXPECT_EQ(figure(run, "step_time"), 65);
  EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("only 5 records")));
  const Value chosen = parse_log(log, {"--plugin", "mindspeed", "--warmup", "3"});
  EXPECT_EQ(figure(chosen, "step_time"), 55);
  EXPECT_THAT(texts(chosen["warnings"]), testing::Not(Contains(HasSubstr("only 5 records"))));
}

TEST_F(MindspeedLog, ReadsTheLossOfEveryGeneration) {
  struct Row {
    std::string why, log;
    std::vector<double> wanted;
  };
  const std::vector<Row> rows{
      {"the exponent counts", healthy(1, 3, "1.203115E+01"), {12.03115}},
      {"16 decimals", healthy(1, 3, "9.7951211929321289"), {9.7951211929321289}},
      {"no timestamp", " iteration 10/ 1000 | " + kTime + "lm loss: 7.5E+00 |\n", {7.5}},
      {"DeepSpeed", "node-b:  iteration 1/ 5 | " + kTime + "lm-loss: 1.1E+01 |\n", {11}},
      {"FSDP2, with a key that ends alike",
       "INFO [2026-06-22 19:25:37] >>  iteration 1/ 20 | " + kTime +
           "dlm loss: 3.0E+00 | lm loss: 1.5E+00 | max_memory_allocated(GB): 19.07 |\n",
       {1.5}},
      {"FSDP2 with no total", "iteration: 4 | " + kTime + "lm loss: 1.2500\n", {1.25}},
      {"GRPO under Ray",
       "\x1b[36m(main_task pid=7)\x1b[0m INFO:root:[2025-03-21 14:30:40] iteration: 1 / 10 | "
       "actor/pg_loss : -0.0000062 | timing/all : 36.57\n",
       {-0.0000062}},
      {"a closing remark",
       unterminated(healthy(1)) + " fix-router is set, only for test |\n",
       {2.5}},
      {"after another rank's text", "Parameters in billions:  25.78" + healthy(1), {2.5}},
      {"fields that come, go and move",
       healthy(1, 4) + megatron_record(2, 4, kTime + "note: none | lm loss: 2.0 |") +
           megatron_record(3, 4, "lm loss: 1.5 | " + kTime) + healthy(4, 4, "1.0"),
       {2.5, 2, 1.5, 1}},
      {"a known field with more than a number",
       healthy(1) + megatron_record(2, 3, kTime + "lm loss: 9.9 (stale) | lm loss: 2.0 |"),
       {2.5, 2}},
      {"two on a line", unterminated(healthy(1)) + healthy(2, 3, "2.0E+00"), {2.5, 2}},
      {"copied from a web page",
       " iteration\u00a01/ 3 | " + kTime + "lm\u00a0loss: 2.5 |\n",
       {2.5}},
      {"printed twice", healthy(1) + healthy(1), {2.5}},
      {"cut inside the loss", healthy(1) + " iteration 2/ 3 | " + kTime + "lm loss: 2.1\n", {2.5}},
      {"validation",
       healthy(1) +
           " validation loss at iteration 1 | lm loss value: 9.0E+00 | lm loss PPL: 8.1E+03 |\n",
       {2.5}},
      {"an appended launch", healthy(1) + healthy(2) + healthy(1, 3, "4.0E+00"), {4}},
  };
  for (const Row& row : rows)
    EXPECT_EQ(curve_of(parse_log(row.log), "loss"), row.wanted) << row.why;
}

TEST_F(MindspeedLog, AveragesTimingsAfterFiveRecords) {
  const Value run = parse_log(megatron_log(formats::parse_json(
      R"({"lm loss": [9, 8, 7, 6, 5, 4, 3], "time info": [900, 9, 9, 9, 9, 100, 200],
          "throughput": [1, 1, 1, 1, 1, 30, 40]})",
      "series")));
  EXPECT_EQ(run["metrics"]["step_time"]["value"], 150);
  EXPECT_EQ(run["metrics"]["throughput"]["value"], 35);
  EXPECT_EQ(run["metrics"]["loss"]["value"], 3);
  EXPECT_EQ(run["steps"], 7);
}

TEST_F(MindspeedLog, ReadsPairsAndUnitsOfTime) {
  const auto run_with = [&](const std::string& fields) {
    std::string log;
    for (int i = 1; i <= 6; ++i) log += megatron_record(i, 6, fields + "lm loss: 2.5 |");
    return parse_log(log);
  };
  const Value paired =
      run_with("elapsed time per iteration (ms): 100.0/103.0 | TFLOPs: 500.0/499.6 | ");
  EXPECT_EQ(figure(paired, "step_time"), 100);
  EXPECT_EQ(figure(paired, "throughput"), 500);
  const Value in_seconds = run_with("elapsed time per iteration (ms): 0.1s | ");
  EXPECT_EQ(figure(in_seconds, "step_time"), 100);
  EXPECT_TRUE(in_seconds["metrics"]["throughput"]["value"].is_null());
}

TEST_F(MindspeedLog, FailsARunThatSkippedEveryIteration) {
  const auto log = [](const std::string& loss, int skipped, int planned) {
    return megatron_record(10, planned, kTime + loss + "loss scale: 8.0 |", 10) +
           megatron_record(20, planned, kTime + loss + "loss scale: 4.0 |", skipped);
  };
  EXPECT_THAT(parse_log(log("", 10, 20))["failure"]["hint"].text(), HasSubstr("bf16"));
  EXPECT_EQ(ending(parse_log(log("lm loss: 9.5 | ", 10, 20))), "diverged");
  EXPECT_EQ(ending(parse_log(log("lm loss: 9.5 | ", 7, 20))), "ok");
  EXPECT_EQ(ending(parse_log(log("", 10, 900))), "incomplete") << "the loss scale is still falling";
}

TEST_F(MindspeedLog, OrdersMemoryByRankHoweverItWasPrinted) {
  const Value run = parse_log(unterminated(healthy(1)) + megatron_memory(10, 3, 2048) +
                              megatron_memory(2, 1, 1024) + '\n' + healthy(2) +
                              megatron_memory(2, 2, 1536, 2) + '\n');
  EXPECT_THAT(curve_of(run, "allocated_memory"), ElementsAre(1, 2, 3));
  EXPECT_THAT(curve_of(run, "max_allocated_memory"), ElementsAre(1024, 1536, 2048));
  EXPECT_EQ(run["facts"]["memory_ranks"], "2,2,10");
  EXPECT_EQ(run["metrics"]["peak_memory"]["value"], 2);
  EXPECT_TRUE(run["metrics"]["max allocated"].is_null()) << "it is no field of the record";
}

TEST_F(MindspeedLog, TellsHowTheRunEnded) {
  const auto second = [](const std::string& fields, int skipped = 0, int nan = 0) {
    return healthy(1) + megatron_record(2, 3, kTime + fields, skipped, nan) + healthy(3);
  };
  const std::string crash = "Traceback (most recent call last):\nRuntimeError: injected\n";
  struct Row {
    std::string why, log, wanted;
  };
  const std::vector<Row> rows{
      {"its last iteration", healthy(3), "ok"},
      {"its closing line", healthy(2) + "[after training is done] datetime: 2025-05-06\n", "ok"},
      {"--exit-interval", healthy(2) + "[exiting program at iteration 2] datetime: x\n", "ok"},
      {"killed", healthy(1), "incomplete"},
      {"a crash, then a resumed launch", healthy(1) + crash + healthy(2) + healthy(3), "ok"},
      {"the loss vanishes", second("loss scale: 1.0 | grad norm: 1.000 |"), "diverged"},
      {"a NaN norm", second("lm loss: 2.0E+00 | loss scale: 1.0 | grad norm: nan |"), "diverged"},
      {"an fp16 overflow", second("loss scale: 65536.0 |", 1), "ok"},
      {"the same with its norm", second("loss scale: 65536.0 | grad norm: inf |", 1), "ok"},
      {"skipped for a NaN loss", second("loss scale: 65536.0 |", 1, 1), "diverged"},
      {"one skip does not explain an interval of ten",
       healthy(10, 20) + megatron_record(20, 20, kTime + "loss scale: 1.0 |", 1), "diverged"},
      {"FSDP2 prints NaN as zero",
       second("lm loss: 0.000000E+00 | grad norm: 0.000 | max_memory_allocated(GB): 1.00 |"),
       "diverged"},
  };
  for (const Row& row : rows) EXPECT_EQ(ending(parse_log(row.log)), row.wanted) << row.why;

  EXPECT_THAT(parse_log(second("loss scale: 1.0 |"))["failure"]["message"].text(),
              HasSubstr("at iteration 2, the loss vanished"));
  EXPECT_EQ(parse_log(second("loss scale: 2.0 |", 1))["metrics"]["skipped_iterations"]["value"], 1);
}

TEST_F(MindspeedLog, NamesTheCauseOfAnNpuFailureAndNotItsEcho) {
  const Variables kinds{
      {"RuntimeError: NPU out of memory. Tried to allocate 5.03 GiB (NPU 3; 60.96 GiB total",
       "oom"},
      {"EI0006: [PID: 7] 2025-05-06-15:54:26 Getting socket times out. Reason: 1.", "collective"},
      {"RuntimeError: HCCL error in: ProcessGroupHCCL.cpp:64", "collective"},
      {"EI0009: [PID: 7] Transport init error. Reason: [Create][DestLink]", "collective"},
      {"EJ0001: [PID: 7] Failed to initialize the HCCP process. Reason: Maybe the last", "device"},
      {"EE1002: [PID: 7] Stream synchronize timeout. rtStreamSynchronize", "device"},
      {"AssertionError: Rank 3: found NaN in local forward loss calculation. Device: 3",
       "diverged"},
  };
  for (const auto& [line, kind] : kinds) {
    const Value run = parse_log(healthy(1) + "[rank3]: " + line +
                                "\n[ERROR] 2025-05-06 (PID:7, Device:3, RankID:3) ERR99999 UNKNOWN "
                                "application exception\ntorch.distributed.ChildFailedError: \n");
    EXPECT_EQ(ending(run), kind) << line;
    EXPECT_EQ(run["failure"]["line"], 2) << line;
    EXPECT_THAT(run["failure"]["hint"].text(), Not(IsEmpty())) << line;
  }
}

TEST_F(MindspeedLog, OtherTextIsNotMistakenForIt) {
  write("other.log", "iteration: 991 / 1000 | consumed_tokens: 634K | lm_loss: 10.6\n");
  EXPECT_EQ(json_of({"parse", "other.log"}, 3)["plugin"], "general");
}

void expect_corpus_series(const Value& run, const Value& metrics) {
  const Variables curves{{"lm loss", "loss"},
                         {"lm-loss", "loss"},
                         {"actor/pg_loss", "loss"},
                         {"grad norm", "grad_norm"},
                         {"elapsed time per iteration (ms)", "step_time"},
                         {"throughput per GPU (TFLOP/s/GPU)", "throughput"},
                         {"TFLOPs", "throughput"}};
  for (const auto& [key, metric] : curves) {
    if (metrics[key].is_null()) continue;
    EXPECT_THAT(curve_of(run, metric),
                ::testing::Pointwise(::testing::NanSensitiveDoubleEq(), numbers_in(metrics[key])))
        << key;
  }
  EXPECT_EQ(numbers_in(run["curves"]["step_time"]["steps"]), numbers_in(metrics["iteration"]));

  std::vector<double> allocated;
  std::vector<double> most;
  for (const Value& entry : metrics["memory"].list()) {
    allocated.push_back(entry["allocated memory"].number());
    most.push_back(entry["max allocated memory"].number());
  }
  EXPECT_EQ(curve_of(run, "allocated_memory"), allocated);
  EXPECT_EQ(curve_of(run, "max_allocated_memory"), most);
}

TEST_F(MindspeedLog, EveryLogOfTheCorpusGivesItsExpectedValues) {
  if (!fs::exists(corpus_path("mindspeed"))) GTEST_SKIP() << "no corpus";
  const Variables endings{{"complete", "ok"},
                          {"incomplete", "incomplete"},
                          {"failed: out of memory", "oom"},
                          {"failed: cancelled by the scheduler", "cancelled"},
                          {"complete, but record 8 is not finite", "diverged"}};
  int logs = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(corpus_path("mindspeed"))) {
    if (entry.path().extension() != ".log") continue;
    SCOPED_TRACE(entry.path());
    ++logs;
    const Value expected = formats::read_json(entry.path().string() + ".expected.json");
    const Value& metrics = expected["metrics"];
    const Value run = parse_log(read(entry.path()));
    const auto figure = [&](const char* name) {
      return run["metrics"][name]["value"].if_number().value_or(0);
    };

    // The corpus calls a log complete if it reaches its last step, even if a rank then fails.
    const bool has_crashed =
        read(entry.path()).find("exits with return code = 1") != std::string::npos;
    EXPECT_EQ(ending(run), has_crashed ? "exit" : endings.at(expected["outcome"].text()));
    EXPECT_EQ(run["steps"], expected["steps"]);
    expect_corpus_series(run, metrics);
    if (const auto mean = metrics["mean ms after first 5 records"].if_number()) {
      EXPECT_NEAR(figure("step_time"), *mean, 1e-6);
    } else if (figure("step_time") > 0) {
      EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("leaves out 1 instead of 5")));
    }
    const std::vector<double> skipped = numbers_in(metrics["number of skipped iterations"]);
    EXPECT_EQ(figure("skipped_iterations"), std::accumulate(skipped.begin(), skipped.end(), 0.0));
  }
  EXPECT_GT(logs, 0);
}

}  // namespace
}  // namespace runbench::test
