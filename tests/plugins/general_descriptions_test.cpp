// The bundled format descriptions, and those of users.
#include <fmt/format.h>

#include "plugins/general_log.hpp"

namespace runbench::test {
namespace {

using FormatDescriptions = GeneralLog;

TEST_F(FormatDescriptions, BundledOnesSettleWhatTheRulesCannot) {
  expect({
      {"build-nanogpt", "0 val 9.5000\n0 train 3.500000\n1 train 2.500000\n2 val 8.5000\n", 2.5},
      {"CatBoost",
       "0:\tlearn: 3.5\ttest: 9.5\ttotal: 500ms\tremaining: 9s\n1:\tlearn: 3.0\ttest: 9.0\ttotal: "
       "1.5s\tremaining: 8s\n2:\tlearn: 2.5\ttest: 8.5\ttotal: 2.5s\tremaining: 7s\n",
       2.5, 1000},
      {"ssd.pytorch",
       "iter 10 || Loss: 3.5 || timer: 0.9 sec.\niter 20 || Loss: 2.5 || timer: 0.2 sec.\n", 2.5,
       200},
      {"Tacotron 2",
       "Train loss 0 3.5 Grad Norm 1.5 0.90s/it\nTrain loss 1 2.5 Grad Norm 1.5 0.80s/it\n", 2.5,
       800},
      {"names that say nothing", "s:1 tel:9.5\ns:1 trl:3.5 lr:0.1\ns:2 trl:2.5 lr:0.1\n", 2.5},
      {"the mean speed of training in a log with only validation records",
       "step:0/90 val_loss:9.5 train_time:0ms step_avg:nanms\n"
       "step:10/90 val_loss:8.5 train_time:900ms step_avg:90.0ms\n"
       "step:20/90 val_loss:7.5 train_time:1600ms step_avg:80.0ms\n",
       {},
       80},
      {"settings that only resemble another trainer's marks",
       "gpu_memory_utilization: 0.5, log_data_time: 1\n"
       "step:1 - actor/kl_loss:9.5 - actor/pg_loss:3.5 - timing_s/step:9.0\n"
       "step:2 - actor/kl_loss:8.5 - actor/pg_loss:2.5 - timing_s/step:8.0\n",
       2.5, 8000},
      {"memory without a unit",
       "x - mmengine - INFO - Epoch(train) [1][1/9] time: 0.9 memory: 512 loss: 3.5\n"
       "x - mmengine - INFO - Epoch(train) [1][2/9] time: 0.1 memory: 512 loss: 2.5\n",
       2.5,
       100,
       {},
       0.5},
      {"columns without names",
       "1\timages/sec: 10.0 +/- 0.0 (jitter = 0.0)\t3.5\n10\timages/sec: 20.0 +/- 0.1 (jitter = "
       "0.2)\t2.5\n",
       2.5,
       {},
       20},
      {"a column with the total of the described part",
       "Epoch  gpu_mem  box  obj  total\n1/2  1G  0.5  3.0  3.5\n2/2  1G  0.5  2.0  2.5\n",
       2.5,
       {},
       {},
       1},
      {"a count whose two numbers are the epoch and the step",
       "12:00:00 DEBUG TRAIN Batch 0/100 loss 3.5\n12:00:20 DEBUG TRAIN Batch 0/200 loss 2.5\n"
       "12:00:21 DEBUG CV Batch 0/100 loss 9.5\n",
       2.5, 200},
      {"the same count after a rate",
       "DEBUG TRAIN | steps/sec 1.000| Batch 0/100 loss 3.5\n"
       "DEBUG TRAIN | steps/sec 4.000| Batch 0/200 loss 2.5\n",
       2.5, 250},
      {"an `iter_time` that is the wait for data",
       "1epoch:train:1-9batch: iter_time=0.001, loss=3.5, train_time=0.9\n"
       "1epoch:train:10-18batch: iter_time=0.001, loss=2.5, train_time=0.5\n",
       2.5, 500},
      {"fairseq with only the summaries of epochs",
       "INFO | fairseq_cli.train | end of epoch 1\nINFO | train | epoch 001 | loss 3.5 | wps 10\n"
       "INFO | train | epoch 002 | loss 2.5 | wps 20\nINFO | valid | epoch 002 | loss 9.5\n",
       2.5,
       {},
       20},
      {"abbreviated counters, and a time for many steps",
       "Ep. 1 : Up. 100 : Sen. 800 : Cost 3.5 : Time 9.00s : 10.00 words/s\n"
       "Ep. 1 : Up. 200 : Sen. 1,600 : Cost 2.5 : Time 4.50s : 20.00 words/s\n",
       2.5,
       {},
       20},
      {"a `batch_cost` for many steps",
       "iter: 10, loss: 3.5, reader_cost: 0.1 s, batch_cost: 8.0 s, samples: 80, ips: 10.0\n"
       "iter: 20, loss: 2.5, reader_cost: 0.1 s, batch_cost: 4.0 s, samples: 80, ips: 20.0\n",
       2.5,
       {},
       20},
      {"losses with one letter",
       "[  0]  10 || B: 1.0 | T: 3.5 || ETA: 1:00:00 || timer: 0.9\n"
       "[  0]  20 || B: 1.0 | T: 2.5 || ETA: 1:00:00 || timer: 0.5\n",
       2.5, 500},
      {"a timer like YOLACT's in another trainer's log",
       "iter 1 || Loss: 3.5 || timer: 0.5 sec.\niter 2 || Loss: 2.5 || timer: 0.5 sec.\n", 2.5,
       500},
      {"FunASR's losses and times",
       "total step: 10, (loss_avg_rank: 3.5), (loss_avg_slice: 9.5), {'total_time': '0.900'}\n"
       "total step: 20, (loss_avg_rank: 2.5), (loss_avg_slice: 8.5), {'total_time': '0.500'}\n",
       2.5, 500},
      {"a latency with no counter or loss",
       "Latency: 9.0s, Samples/sec: 10.0, Time/seq 1.0s\n"
       "Latency: 4.0s, Samples/sec: 20.0, Time/seq 1.0s\n",
       {},
       4000,
       20},
      {"a table with a bar in each row",
       "  Epoch  GPU_mem  box_loss  cls_loss  Size\n  1/2  1.5G  3.5  9.5  640: 100% ━━ 8/8 "
       "2.0it/s 4.0s\n"
       "  Class  Images: 100% ━━ 2/2 9.0it/s 0.2s\n  all  12  0.5\n"
       "  2/2  2G  2.5  8.5  640: 100% ━━ 8/8 4.0it/s 2.0s\n",
       2.5,
       250,
       {},
       2},
  });
}

TEST_F(FormatDescriptions, ARunningMeanCannotHideALateSlowdown) {
  const auto log = [](int late_milliseconds) {
    std::string text;
    for (int step = 1, total = 0; step <= 30; ++step) {
      total += step > 20 ? late_milliseconds : 100;
      text += fmt::format("step:{}/30 train_loss:2.5 train_time:{}ms step_avg:{}ms\n", step, total,
                          total / step);
    }
    return text;
  };
  write("a.log", log(100));
  write("b.log", log(200));
  EXPECT_EQ(json_of({"compare", "a.log", "a.log"})["verdict"], "pass");
  EXPECT_EQ(json_of({"compare", "a.log", "b.log"}, 1)["verdict"], "regression");
}

TEST_F(FormatDescriptions, ATrainersOwnOutranksItsFamilysParser) {
  const auto plugin_of = [&](const std::string& log) {
    write("a.log", log);
    return json_of({"parse", "a.log"}, 3)["plugin"];
  };
  EXPECT_EQ(plugin_of("{'loss': 2.5, 'epoch': 0.1}\n"), "fms");
  EXPECT_EQ(plugin_of("{'loss': 2.5, 'epoch': 0.1, 'global_step/max_steps': '1/9'}\n"), "general");
  EXPECT_EQ(plugin_of("{'loss': 2.5, 'train_speed(iter/s)': 0.2, 'epoch': 0.1}\n"), "general");
  EXPECT_EQ(plugin_of(R"({"loss": 2.5, "global_step/max_steps": "1/9"})"
                      "\n"
                      R"({"global_step": 1, "log_history": []})"
                      "\n"),
            "general");
  EXPECT_EQ(plugin_of("+ python -m verl.trainer.fsdp_sft_trainer\nstep:1 - train/loss:2.5\n"),
            "general");
  // An ordinary mark does not outrank a specific parser, however many lines follow.
  EXPECT_EQ(plugin_of("{'loss': 2.5, 'epoch': 0.1}\ns:1 trl:3.5\ns:2 trl:2.5\n"), "fms");
}

TEST_F(FormatDescriptions, EveryTrainersNameFindsAParser) {
  const std::string log = "step 1 loss 3.5\nstep 2 loss 2.5\n";
  const Value listing = json_of({"plugins"});
  for (const Value& plugin : listing["plugins"].list()) {
    if (plugin["name"] != "general") continue;
    for (const std::string& name : texts(plugin["trainers"]))
      EXPECT_NE(runbench({"parse", "-", "--parser", name}, log).code, 2) << name;
  }
  expect_figure(parse_log("{'loss': 2.5, 'epoch': 0.1}\n", {"--parser", "transformers"}), "loss",
                2.5);
  // The name applies the description although the log lacks its marks.
  for (const char* flag : {"--parser", "--plugin"})
    expect_figure(parse_log("step 1 loss 3.5 memory: 512\n", {flag, "mmengine"}), "peak_memory",
                  0.5);
  EXPECT_THAT(refusal({"parse", "-", "--parser", "lightnig"}), HasSubstr("lightning"));
}

TEST_F(FormatDescriptions, AUsersOwnOutlivesItsFile) {
  write("mine.yaml", R"(
pattern: '^@(?P<step>\d+) (?P<loss>\S+) (?P<throughput>\S+)'
throughput: {unit: tokens/s}
ignore: holdout
done: '^bye'
)");
  write("log", "@1 3.5 900\n@2 2.5 1000\n@3 9.5 5 holdout\nbye\n");
  ASSERT_EQ(runbench({"--parser", "mine.yaml", "--out", "out", "--", "cat", "log"}).code, 0);
  EXPECT_EQ(ending(parse_log("@1 3.5 900\n", {"--parser", "mine.yaml"})), "incomplete");
  fs::remove(path("mine.yaml"));
  const Value run = json_of({"parse", "out"})["cases"].list().at(0)["runs"].list().at(0);
  expect_figure(run, "loss", 2.5);
  expect_figure(run, "throughput", 1000);
  EXPECT_EQ(run["metrics"]["throughput"]["unit"], "tokens/s");
}

TEST_F(FormatDescriptions, AMistakeIsNamedWithItsLine) {
  write("log", "step 1 loss 2.5\n");
  const std::vector<std::pair<std::string, const char*>> rows{
      {"loss: a\nlos: b\n", "mine.yaml:2: a format description has no key 'los'"},
      {"step_time: {unit: GiB}\n", "mine.yaml:1: unknown unit 'GiB'"},
      {"pattern: '(\\d+)'\n", "has no named group"},
      {"done: '('\n", "is not valid"},
      {"- loss\n", "expected a map"},
      {"loss: [\n", "not valid YAML"},
      {"", "is empty"},
      {std::string(70'000, '#'), "over 64 KiB"},
  };
  for (const auto& [text, message] : rows) {
    write("mine.yaml", text);
    EXPECT_THAT(refusal({"parse", "log", "--parser", "mine.yaml"}), HasSubstr(message));
  }
  EXPECT_THAT(refusal({"--parser", "absent.yaml", "--", "true"}), HasSubstr("is not a file"));
}

}  // namespace
}  // namespace runbench::test
