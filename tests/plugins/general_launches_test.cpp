// How the general parser finds the launches of a log, their steps and their ends.
#include <fmt/format.h>

#include "plugins/general_log.hpp"

namespace runbench::test {
namespace {

TEST_F(GeneralLog, KnowsHowTheRunEnded) {
  const std::string bar = "Epoch {}: 50%|#| {}/2 [00:01<00:01, 1.00it/s, loss=2.5]\n";
  const auto drawn = [&](const char* epoch, int count) {
    return fmt::format(fmt::runtime(bar), epoch, count);
  };
  const std::string caught =
      "Traceback (most recent call last):\n  File \"a.py\", line 8, in main\nValueError: bad\n";
  const std::vector<std::pair<std::string, const char*>> rows{
      {"step 1/9 loss 3.5\nstep 2/9 loss 2.5\n" + caught + "Training finished\n", "exit"},
      {"step 1/2 loss 3.5\nstep 2/2 loss 2.5\n" + caught + "Training finished\n", "ok"},
      {"step 1/9 loss 3.5\n" + caught + "step 2/9 loss 2.5\nTraining finished\n", "ok"},
      {drawn("1", 1) + drawn("1", 2), "ok"},
      {drawn("1", 1) + drawn("1", 2) + drawn("2", 1), "incomplete"},
      {drawn("1/2", 1) + drawn("1/2", 2), "incomplete"},
      {drawn("1/2", 2) + drawn("2/2", 2), "ok"},
      {"step 0/25 loss 3.5\nstep 10/25 loss 3.0\nstep 20/25 loss 2.5\n", "ok"},
      {"step 0/25 loss 3.5\nstep 10/25 loss 3.0\n", "incomplete"},
      {"step 1 loss 3.5\nstep 2 loss 2.5\n", "incomplete"},
      {"step 1 loss 3.5\nstep 2 loss 2.5\nTraining finished.\n", "ok"},
      {"step 1 loss 3.5\nstep 2 loss 2.5\nPretraining completed\n", "ok"},
      {"step 1 loss 3.5\nstep 2 loss 2.5\nOptimization Finished!\n", "ok"},
      {"step 1 loss 3.5\nRuntimeError: Ran out of memory in memory space hbm. Used 40G\n", "oom"},
      {"step 1 loss 3.5\nFinished training epoch\nstep 2 loss 2.5\n", "incomplete"},
      {"step 1 loss 3.5\nstep 2 loss nan\n", "diverged"},
      {"step 1 loss 3.5\nstep 2 loss 2.5\nstep 2 loss -inf\n", "diverged"},
      {"step 1 g_loss 3.5 d_loss 1.5\nstep 2 g_loss 2.5 d_loss nan\n", "diverged"},
      {"step 1/2 loss 3.5 dt nanms\nstep 2/2 loss 2.5 dt 9.0ms best_loss inf\n", "ok"},
      {"step 1 loss 3.5\nstep 2 loss: null\nstep 3 loss: null\n", "diverged"},
      {"d2.engine INFO: go\nRuntimeError: CUDA out of memory.\nd2.engine INFO: Total training "
       "time: 0:00:07\n",
       "oom"},
      {"Traceback (most recent call last):\n  File \"train.py\", line 3, in <module>\n"
       "KeyError: 'lr'\n",
       "exit"},
      {"step 1 g_loss 3.5 d_loss 1.5\nstep 2 g_loss 2.5 d_loss 0.5\n"
       "RuntimeError: CUDA out of memory. Tried to allocate 2 GiB\n",
       "oom"},
      {"Traceback (most recent call last):\n  File \"net.py\", line 3, in <module>\n"
       "ModuleNotFoundError: No module named 'torch'\n",
       "exit"},
      {"loading\nRuntimeError: CUDA out of memory. Tried to allocate 2 GiB\n", "oom"},
  };
  for (const auto& [log, expected] : rows) EXPECT_EQ(ending(parse_log(log)), expected) << log;
}

TEST_F(GeneralLog, OnlyTheLastLaunchCounts) {
  const std::string start = "a\nb\nc\nd\ne\nf\n";
  const Value run =
      parse_log(start + "step 1 loss 4.5 dt 9ms\nstep 2 loss 4.0 dt 9ms\nstep 3 loss 3.9 dt 9ms\n" +
                start + "step 1 loss 3.5 dt 9ms\nstep 2 loss 2.5 dt 5ms\n");
  EXPECT_EQ(run["steps"].integer(), 2);
  EXPECT_EQ(figure(run, "step_time").number(), 5);
}

TEST_F(GeneralLog, FindsLaunchesThatLookLikeAnEvaluation) {
  expect({
      {"another total, and epochs that pass without the earlier records",
       "epoch 1 iter 1/90 loss 9.5\nepoch 1 iter 2/90 loss 8.5\nepoch 1 iter 3/90 loss 7.5\n"
       "epoch 1 iter 1/40 loss 3.5\nepoch 2 iter 2/40 loss 2.5\n",
       2.5},
      {"the loss goes back to where it began",
       "step 1 loss 9.5 dt 9ms\nstep 2 loss 3.5 dt 9ms\nstep 3 loss 1.5 dt 9ms\n"
       "step 1 loss 9.4 dt 9ms\nstep 2 loss 2.5 dt 5ms\n",
       2.5, 5},
      {"the loss has fallen far, and goes back to about where it began",
       "step 1 loss 90.5 dt 9ms\nstep 2 loss 3.5 dt 9ms\nstep 3 loss 1.5 dt 9ms\n"
       "step 1 loss 80.5 dt 9ms\nstep 2 loss 2.5 dt 5ms\n",
       2.5, 5},
      {"each launch logs only its first step",
       "seed 1\nstep 0 loss 9.5\nseed 1\nstep 0 loss 8.5\nseed 1\nstep 0 loss 2.5\n", 2.5},
      {"the loss goes on from where it was, so this is the next epoch",
       "step 1 loss 9.5 dt 9ms\nstep 2 loss 3.5 dt 9ms\nstep 3 loss 1.5 dt 9ms\n"
       "step 1 loss 1.4 dt 9ms\nstep 2 loss 2.5 dt 5ms\n",
       2.5, 9},
      {"an epoch in the name of a file does not make the next launch the next epoch",
       "step 1 loss 9.5 dt 9ms\nstep 2 loss 8.5 dt 9ms\nstep 3 loss 7.5 dt 9ms\nSaved "
       "epoch1.pt\na\nb\nc\nd\ne\nf\n"
       "step 1 loss 3.5 dt 9ms\nstep 2 loss 2.5 dt 5ms\n",
       2.5, 5},
      {"a launch that resumes from an earlier step",
       "step 100 loss 9.5\nstep 200 loss 8.5\nstep 900 loss 7.5\nstep 300 loss 3.5\nstep 400 loss "
       "2.5\n",
       2.5},
      {"a launch that resumes with another total",
       "iter 70/900 lr 0.1 loss 9.5\niter 80/900 lr 0.1 loss 8.5\niter 90/900 lr 0.1 loss 7.5\n"
       "iter 90/400 lr 0.1 loss 4.5\niter 100/400 lr 0.1 loss 3.5\niter 110/400 lr 0.1 loss 2.5\n",
       2.5},
      {"a later launch has other records, after the log's first message",
       "device: cuda\niter 1 loss 9.5\niter 2 loss 8.5\niter 3 loss 7.5\niter 4 loss 6.5\n"
       "device: cuda\nstep 1 loss 4.5\nstep 2 loss 3.5\nstep 3 loss 2.5\n",
       2.5},
      {"a later model has other records",
       "epoch 1 tr_loss 9.5\nepoch 2 tr_loss 8.5\nepoch 3 tr_loss 7.5\na\nb\nc\nd\ne\nf\n"
       "epoch 1 loss 4.5\nepoch 2 loss 3.5\nepoch 3 loss 2.5\n",
       2.5},
      {"a validation comes first",
       "step:1/90 train_loss:9.5 train_time:500ms step_avg:500ms\n"
       "step:2/90 train_loss:8.5 train_time:1000ms step_avg:500ms\n"
       "step:3/90 train_loss:7.5 train_time:1500ms step_avg:500ms\na\nb\nc\nd\ne\nf\n"
       "step:0/90 val_loss:9.5 train_time:0ms step_avg:nanms\n"
       "step:1/90 train_loss:3.5 train_time:90ms step_avg:90ms\n"
       "step:2/90 train_loss:2.5 train_time:160ms step_avg:80ms\n",
       2.5, 80},
  });
}

TEST_F(GeneralLog, FindsLaunchesThatNoCounterShows) {
  expect({
      {"the settings are printed again",
       "loss 4.5 dt 9ms\nloss 4.4 dt 9ms\nloss 4.3 dt 9ms\nloss 4.2 dt 9ms\nNamespace(lr=0.1)\n"
       "loss 3.5 dt 5ms\nloss 2.5 dt 5ms\n",
       2.5, 5},
      {"the log's first messages come again",
       "seed 1\ndevice: cuda\nloss 4.5 dt 9ms\nloss 4.4 dt 9ms\nloss 4.3 dt 9ms\nloss 4.2 dt 9ms\n"
       "seed 2\ndevice: cuda\nloss 3.5 dt 5ms\nloss 2.5 dt 5ms\n",
       2.5, 5},
      {"only a warning among them comes again",
       "slow disk\ndevice: cuda\nloss 4.5 dt 9ms\nloss 4.4 dt 9ms\nloss 4.3 dt 9ms\nloss 4.2 dt "
       "9ms\n"
       "slow disk\nloss 3.5 dt 5ms\nloss 2.5 dt 5ms\n",
       2.5, 9},
      {"the log's first message comes before each record",
       "next\n10:00:00 loss 4.5\nnext\n10:00:05 loss 3.5\nnext\n10:00:10 loss 2.5\n", 2.5, 5000},
      {"each launch says how many epochs it plans",
       "Training for 9 epochs\n10:00:00 Epoch 1 loss 3.5\nTraining for 9 epochs\n10:30:00 Epoch 1 "
       "loss 3.0\n"
       "Training for 9 epochs\n10:50:00 Epoch 1 loss 2.5\n",
       2.5},
      {"a long pause",
       "10:00:00 loss 4.5\n10:00:09 loss 4.4\n10:00:18 loss 4.3\n10:00:27 loss 4.2\n"
       "13:00:00 loss 3.5\n13:00:05 loss 3.0\n13:00:10 loss 2.5\n",
       2.5, 5000},
      {"steps that each take hours are one launch",
       "01:00:00 loss 4.5\n03:00:00 loss 3.5\n05:00:00 loss 2.5\n", 2.5, 7.2e6},
      {"each launch logs only its first epoch",
       "10:00:00 Epoch 1 loss 3.5\n10:30:00 Epoch 1 loss 2.5\n", 2.5},
      {"two such launches after a longer one",
       "09:00:00 Epoch 1 loss 5.5\n09:01:00 Epoch 2 loss 4.5\n10:00:00 Epoch 1 loss 3.5\n10:30:00 "
       "Epoch 1 loss 2.5\n",
       2.5},
      {"three such launches",
       "10:00:00 Epoch 1 loss 3.5\nStart training\n10:30:00 Epoch 1 loss 3.0\nStart training\n"
       "11:00:00 Epoch 1 loss 2.5\n",
       2.5},
      {"the same message before each epoch is no launch",
       "10:00:00 Epoch 1 loss 3.5\nStart training\n10:00:05 Epoch 2 loss 3.0\nStart training\n"
       "10:00:10 Epoch 3 loss 2.5\n",
       2.5, 5000},
  });
}

TEST_F(GeneralLog, ALaterStageCountsIfItShowsThatItTrains) {
  const std::string first =
      "step 1/9 loss 9.5\nstep 2/9 loss 8.5\nstep 3/9 loss 7.5\na\nb\nc\nd\ne\nf\n";
  expect_figure(
      parse_log(first + "step 1 loss 4.5 lr 0.1\nstep 2 loss 3.5 lr 0.1\nstep 3 loss 2.5 lr 0.1\n"),
      "loss", 2.5);
  expect_figure(parse_log(first + "step 1 loss 4.5\nstep 2 loss 3.5\nstep 3 loss 2.5\n"), "loss",
                7.5);
}

TEST_F(GeneralLog, AMessageShowsAnEvaluationThatLooksLikeTraining) {
  expect({
      {"the evaluation comes last",
       "step 1 loss 4.5\nstep 2 loss 3.5\nstep 3 loss 2.5\nEvaluating...\nstep 1 loss 9.5\nstep 2 "
       "loss 8.5\n",
       2.5},
      {"training goes on after it",
       "step 4 loss 4.5 dt 9ms\nstep 5 loss 3.5 dt 9ms\nEvaluating...\nstep 1 loss 9.5 dt 1ms\n"
       "step 2 loss 8.5 dt 1ms\nstep 3 loss 8.5 dt 1ms\nstep 6 loss 2.5 dt 9ms\n",
       2.5, 9},
      {"the evaluation prints nothing, and the next epoch follows",
       "step 1 loss 9.5\nstep 2 loss 8.5\nEvaluating...\nstep 1 loss 3.5\nstep 2 loss 2.5\n", 2.5},
  });
}

/// Returns the records of the steps from `first` to `last`.
std::string pass(int first, int last, const char* values) {
  std::string lines;
  for (int step = first; step <= last; ++step) lines += fmt::format("step {} {}\n", step, values);
  return lines;
}

TEST_F(GeneralLog, FindsEvaluationsThatNothingAnnounces) {
  const char* const training = "loss 2.5 dt 9ms";
  const std::string epoch = pass(1, 5, training);
  const std::string test = pass(1, 3, "loss 9.5 dt 1ms");
  const std::string with_rate = pass(1, 5, "loss 2.5 lr 0.1 dt 9ms");
  const std::vector<std::tuple<const char*, std::string, int>> rows{
      {"a shorter pass after each epoch", epoch + test + epoch + test, 10},
      {"the log ends within such a pass", epoch + test + epoch + pass(1, 2, "loss 9.5 dt 1ms"), 10},
      {"training counts on after it", epoch + test + pass(6, 10, training) + test, 10},
      {"only training has a learning rate", with_rate + test, 5},
      {"such an evaluation is longer than training", with_rate + pass(1, 9, "loss 9.5 dt 1ms"), 5},
      {"the learning rate is no longer printed", with_rate + pass(6, 9, training), 9},
      {"the last of several epochs is cut short", epoch + epoch + epoch + pass(1, 3, training), 18},
      {"one epoch was short", epoch + pass(1, 3, training) + epoch + epoch, 18},
  };
  for (const auto& [why, log, steps] : rows) {
    SCOPED_TRACE(why);
    const Value run = parse_log(log);
    EXPECT_EQ(run["steps"].integer(), steps);
    expect_figure(run, "loss", 2.5);
    expect_figure(run, "step_time", 9);
  }
  expect({
      {"two records an epoch, of two series",
       "Epoch 1 loss 3.5\nEpoch 1 loss 9.5\nEpoch 2 loss 2.5\nEpoch 2 loss 8.5\n", 2.5},
      {"two records an epoch, of one series",
       "Epoch 1 loss 5.5\nEpoch 1 loss 4.5\nEpoch 2 loss 3.5\nEpoch 2 loss 2.5\n", 2.5},
      {"another number of batches",
       "Epoch 1\n0 90 loss 3.5\n89 90 loss 2.5\n0 10 loss 9.5\n9 10 loss 8.5\n", 2.5},
  });
}

TEST_F(GeneralLog, ANumberWithoutANameIsTheStepIfItRises) {
  expect({
      {"in brackets", "10:00:00 [100] loss 4.5\n10:00:10 [200] loss 3.5\n10:00:20 [300] loss 2.5\n",
       2.5, 100},
      {"on its own", "10:00:00 100 loss 4.5\n10:00:10 200 loss 3.5\n10:00:20 300 loss 2.5\n", 2.5,
       100},
      {"the number of a process",
       "10:00:00 [4000] loss 4.5\n10:00:10 [4000] loss 3.5\n10:00:20 [4000] loss 2.5\n", 2.5, 1e4},
  });
}

TEST_F(GeneralLog, StepsThatSlowDownSteadilyAreNoTimeSoFar) {
  std::string slowing;
  std::string so_far;
  for (int step = 1; step <= 10; ++step) {
    slowing += fmt::format("step {} loss 2.5 time {} ms\n", step, 500 + step);
    so_far += fmt::format("step {} loss 2.5 time {} ms\n", 1000 + step, 500 * (1000 + step));
  }
  expect({{"each step takes longer", slowing.c_str(), 2.5, 506},
          {"an excerpt from a long run", so_far.c_str(), 2.5, 500}});
}

}  // namespace
}  // namespace runbench::test
