// How the general parser finds the time of a step or an epoch.
#include <fmt/format.h>

#include "plugins/general_log.hpp"

namespace runbench::test {
namespace {

TEST_F(GeneralLog, FindsTheTimeOfAStep) {
  expect({
      {"timestamps across midnight, after those of a container",
       "2026-01-05T09:00:00Z 03/01 23:59:59,500 step 10 loss 3.5 eta 0:10:00\n"
       "2026-01-05T09:00:00Z 03/02 00:00:01,500 step 20 loss 2.5 eta 0:09:00\n",
       2.5, 200},
      {"a time that only grows",
       "step 1 loss 4.5 time 2.0s\nstep 2 loss 3.5 time 4.0s\nstep 3 loss 2.5 time 6.0s\n", 2.5,
       2000},
      {"Keras's time for a whole epoch",
       "Epoch 1/2\n100/100 - 44s - loss: 3.5\nEpoch 2/2\n100/100 - 26s - loss: 2.5\n", 2.5, 260},
      {"a time at each epoch's end, which may cover one step or all",
       "epoch 1 step 50/50 loss 3.5 time 9.5s\nepoch 2 step 50/50 loss 2.5 time 9.0s\n", 2.5},
      {"elapsed time on a line of its own",
       "epoch 1 batch 5/10 loss 4.5\nepoch 1 batch 10/10 loss 4.0\nTime elapsed: 0.10 min\n"
       "epoch 2 batch 5/10 loss 3.5\nepoch 2 batch 10/10 loss 2.5\nTime elapsed: 0.20 min\n",
       2.5, 600},
      {"such a line whose time hardly grows, so that it may be each epoch's own",
       "epoch 1 batch 5/10 loss 4.5\nepoch 1 batch 10/10 loss 4.0\nTime elapsed: 6.0 s\n"
       "epoch 2 batch 5/10 loss 3.5\nepoch 2 batch 10/10 loss 2.5\nTime elapsed: 6.1 s\n",
       2.5},
      {"a counter that comes to be rounded",
       "12:00:00 step:600 loss:4.5\n12:01:40 step:800 loss:4.0\n12:03:20 step:1K loss:3.5\n"
       "12:05:00 step:1K loss:3.0\n12:06:40 step:1K loss:2.5\n",
       2.5, 500},
      {"a counter that is always rounded",
       "12:00:00 step:9K loss:4.5\n12:01:40 step:9K loss:3.5\n12:03:20 step:9K loss:2.5\n", 2.5},
      {"a logger's line number after a function whose name is a counter's",
       "12:00:00 | INFO | core.trainer:after_iter:246 - iter: 10/40, loss: 3.5\n"
       "12:00:02 | INFO | core.trainer:after_iter:246 - iter: 20/40, loss: 2.5\n",
       2.5, 200},
      {"iterations that count epochs",
       "12:00:00 iteration 1 step 10/20 loss 4.5\n12:00:02 iteration 1 step 20/20 loss 3.5\n"
       "12:00:04 iteration 2 step 10/20 loss 2.5\n",
       2.5, 200},
      {"records that are more than an epoch apart",
       "12:00:00 epoch 1 step 6/8 loss 4.5\n12:00:10 epoch 2 step 0/8 loss 4.0\n12:00:20 epoch 3 "
       "step 2/8 loss 3.5\n"
       "12:00:30 epoch 4 step 4/8 loss 3.0\n12:00:40 epoch 5 step 6/8 loss 2.5\n",
       2.5, 1000},
      {"a count that runs on through the epochs",
       "12:00:00 epoch 1 step 10/90 loss 4.5\n12:00:10 epoch 2 step 20/90 loss 3.5\n12:00:20 epoch "
       "3 step 30/90 loss 2.5\n",
       2.5, 1000},
      {"a time that is named after the epoch, on the line of a step",
       "step 20 loss 3.5 epoch time 900 ms\nstep 40 loss 2.5 epoch time 800 ms\n", 2.5},
      {"elapsed time in two units",
       "step 1 loss 3.5 elapsed 0m 58s\nstep 2 loss 2.5 elapsed 1m 1s\n", 2.5, 3000},
      {"a time that the clock shows to cover ten steps",
       "12:00:05 step 10 loss 4.5 time 5.0s\n12:00:10 step 20 loss 3.5 time 5.0s\n"
       "12:00:15 step 30 loss 2.5 time 5.0s\n",
       2.5, 500},
      {"a time without a unit that the clock shows to be in milliseconds",
       "12:00:01 step 10 loss 3.5 step_time 100.0\n12:00:02 step 20 loss 2.5 step_time 100.0\n",
       2.5, 100},
      {"a count that is filed under throughput",
       "step 1 loss 3.5 throughput/total_tokens 100\nstep 2 loss 2.5 throughput/total_tokens 200\n",
       2.5},
      {"an elapsed time that does not grow",
       "step 10 loss 4.5 elapsed 9.0s\nstep 20 loss 3.5 elapsed 5.0s\nstep 30 loss 2.5 elapsed "
       "5.0s\n",
       2.5, 500},
      {"a named speed beside a time of unknown scope",
       "loss = 4.5, step = 0\nsteps/sec: 100\nloss = 3.5, step = 50 (0.5 sec)\nsteps/sec: "
       "100\nloss = 2.5, step = 100 (0.5 sec)\n",
       2.5, 10},
      {"a time of ten steps, as the first record of one step shows",
       "step 0 loss 4.5 time 0.9s\nstep 10 loss 3.5 time 5.0s\nstep 20 loss 2.5 time 5.0s\n", 2.5,
       500},
      {"a time in milliseconds at every tenth step",
       "iter 10: loss 3.5, time 90ms\niter 20: loss 2.5, time 80ms\n", 2.5, 80},
      {"a meter's time at every tenth step, with its mean",
       "step 10 Time 2.5 (2.5) Loss 3.5\nstep 20 Time 2.0 (2.2) Loss 2.5\n", 2.5, 2000},
      {"a meter's time beside the wait for data",
       "step 10 loss: 3.5 time: 2.5 data: 0.1\nstep 20 loss: 2.5 time: 2.0 data: 0.1\n", 2.5, 2000},
      {"times of other work before and after the steps",
       "Took: 9.5 seconds to set up\nstep 1 loss 3.5\nstep 2 loss 2.5\nTook: 7.5 seconds to save\n",
       2.5},
      {"parts of a step",
       "step 1 loss 3.5 data_time 0.1 fwd_time 0.2\nstep 2 loss 2.5 data_time 0.1 fwd_time 0.2\n",
       2.5},
      {"the mean of another time, in parentheses",
       "step 1 loss 3.5 Data 0.01s(0.02s)\nstep 2 loss 2.5 Data 0.01s(0.02s)\n", 2.5},
      {"a meter's total of one step",
       "step 10 DataTime 0.1 TotalTime 0.5 loss 3.5\nstep 20 DataTime 0.1 TotalTime 0.5 loss 3.0\n"
       "step 30 DataTime 0.1 TotalTime 0.5 loss 2.5\n",
       2.5, 500},
      {"a forecast's time step",
       "step 1 loss 3.5\nTime step 3: MAE 1.5\nstep 2 loss 2.5\nTime step 3: MAE 1.5\n", 2.5},
      {"a bar that is drawn many times for each loss, and is slow after each",
       "Train: 1/9 [00:09<00:09, 9.00s/it]\nstep 1 loss 3.5\nTrain: 2/9 [00:09<00:09, 9.00s/it]\n"
       "Train: 3/9 [00:09<00:09, 2.00s/it]\nTrain: 4/9 [00:09<00:09, 2.00s/it]\nstep 4 loss 2.5\n",
       2.5, 2000},
      {"the first bar comes before the first loss, so the second is no start-up",
       "100%|##| 9/9 [00:09<00:00, 9.00s/it]\nepoch 1 loss 4.5\n100%|##| 9/9 [00:09<00:00, "
       "1.00s/it]\nepoch 2 loss 3.5\n"
       "100%|##| 9/9 [00:09<00:00, 3.00s/it]\nepoch 3 loss 2.5\n",
       2.5, 2000},
      {"the training bar has a loss too, and the evaluation's has none",
       "100%|##| 9/9 [00:09<00:00, 2.00s/it, loss=3.5]\n100%|##| 2/2 [00:01<00:00, "
       "9.00it/s]\nepoch 1 train loss 3.5\n"
       "100%|##| 9/9 [00:09<00:00, 2.00s/it, loss=2.5]\n100%|##| 2/2 [00:01<00:00, "
       "9.00it/s]\nepoch 2 train loss 2.5\n",
       2.5, 2000},
      {"a name with a count of steps",
       "step 100 loss 3.5 sec/100iters: 9.5\nstep 200 loss 2.5 time/100 steps 9.5s\n", 2.5, 95},
      {"milliseconds since 1970",
       "step 1 loss 4.5 time 1700000000000\nstep 2 loss 3.5 time 1700000000500\n"
       "step 3 loss 2.5 time 1700000001000\n",
       2.5, 500},
      {"a speed on its own line",
       "step 1 loss 4.5\n90 samples/s\nstep 2 loss 3.5\n100 samples/s\nstep 3 loss 2.5\n100 "
       "samples/s\n",
       2.5,
       {},
       100},
      {"a training bar with the loss after it",
       "Train: 50%|# | 1/2 [00:01<00:01, 1.00it/s]\rTrain: 100%|##| 2/2 [00:01<00:00, "
       "4.00it/s]\nepoch 1 loss 2.5\n",
       2.5, 250},
  });
}

/// Returns three epochs of two steps each, with the line after each epoch.
std::string epochs_followed_by(const std::string& line) {
  std::string log;
  for (int epoch = 1; epoch <= 3; ++epoch) {
    log += fmt::format("epoch {0}/3 step 10/20 loss 3.5\nepoch {0}/3 step 20/20 loss 2.5\n", epoch);
    log += fmt::format(fmt::runtime(line), epoch) + '\n';
  }
  return log;
}

TEST_F(GeneralLog, FindsTheTimeOfAnEpoch) {
  const std::vector<std::pair<const char*, std::optional<double>>> rows{
      {"Epoch time: 30.0s", 30},
      {"Epoch {} took 0.5 min", 30},
      {"Time taken for 1 epoch 30.0 sec", 30},
      {"Epoch {} finished, avg_loss=2.9, time=30.0s", 30},
      {"train time: 30.0 s", 30},
      {"Saved the checkpoint of epoch {} in 30.0 s", {}},
      {"Validation of epoch {} took 30.0 s", {}},
      {"Took 30.0 s", {}},
      {"Time for 1 epoch 10.0 s\nTime for 1 epoch 20.0 s\nTime for 1 epoch 30.0 s", {}},
  };
  for (const auto& [line, seconds] : rows) {
    SCOPED_TRACE(line);
    const Value run = parse_log(epochs_followed_by(line));
    expect_figure(run, "epoch_time", seconds);
    expect_figure(run, "step_time", std::nullopt);
  }
}

TEST_F(GeneralLog, MindSporesTimesAreInMilliseconds) {
  const Value run =
      parse_log("epoch: 1 step 10, loss is 2.5\nEpoch time: 1500.5, per step time: 150.05\n");
  expect_figure(run, "epoch_time", 1.5005);
}

TEST_F(GeneralLog, SlowerEpochsAreARegression) {
  write("a.log", epochs_followed_by("Epoch time: 30.0s"));
  write("b.log", epochs_followed_by("Epoch time: 60.0s"));
  EXPECT_EQ(json_of({"compare", "a.log", "a.log"})["verdict"], "pass");
  EXPECT_EQ(json_of({"compare", "a.log", "b.log"}, 1)["verdict"], "regression");
}

TEST_F(GeneralLog, TheTimeOfAnEpochRanksAndGatesLaunches) {
  write("60", epochs_followed_by("Epoch time: 60.0s"));
  write("30", epochs_followed_by("Epoch time: 30.0s"));
  write("suite.yaml", "plugin: command\narguments: [cat, '{log}']\nmatrix: {log: [60, 30]}\n");
  EXPECT_THAT(runbench({"run", "suite.yaml"}).out,
              AllOf(HasSubstr("ranked by epoch_time"), HasSubstr("Best: log=30")));
  runbench({"run", "--out", "fast", "--", "cat", "30"});
  runbench({"run", "--out", "again", "--", "cat", "30"});
  runbench({"run", "--out", "slow", "--", "cat", "60"});
  EXPECT_THAT(runbench({"compare", "fast", "again"}).out,
              AllOf(HasSubstr("PASS"), Not(HasSubstr("wall_time (margin"))));
  EXPECT_EQ(json_of({"compare", "fast", "slow"}, 1)["verdict"], "regression");
}

}  // namespace
}  // namespace runbench::test
