// Model-written logs in the forms of well-known trainers, and logs that invite a wrong figure.
#include <fmt/format.h>

#include "plugins/general_log.hpp"

namespace runbench::test {
namespace {

/// Returns six records, in which `{0}` counts from 1 and `{1}` is a loss that falls to 2.5.
std::string records(const std::string& form) {
  std::string log;
  for (int i = 1; i <= 6; ++i) log += fmt::format(fmt::runtime(form), i, 8.5 - i) + '\n';
  return log;
}

TEST_F(GeneralLog, ReadsTheFormsOfOtherTrainersAndScripts) {
  const std::vector<LogRow> forms{
      {"nanotron",
       "iteration: {0} / 9 | elapsed_time_per_iteration_ms: 1.2K | tokens_per_sec: 1.05M | "
       "tokens_per_sec_per_gpu: 131K | lm_loss: {1}",
       2.5, 1200, 1.05e6},
      {"torchtune", "1|{0}|Loss: {1}: {0}0%|## | {0}/10 [00:0{0}<00:03, 10.00it/s]", 2.5, 100},
      {"Ignite", "Epoch [1/2]: [{0}0/90] {0}0%|##  , loss={1} [00:{0}0<00:30]", 2.5, 1000},
      {"Flax", "I0301 10:00:0{0}.1 14 w.py:48] [{0}00] steps_per_second=10.0, train_loss={1}", 2.5,
       100},
      {"sentence-transformers",
       "Epoch: 0%| | 0/1 [00:00<?, ?it/s]\nIteration: {0}0%|# | {0}/10 [00:01<00:01, 10.00it/s]",
       {},
       100},
      {"gpt-2-simple", "[{0}0 | {0}.00] loss={1} avg=9.50", 2.5, 100},
      {"the seq2seq tutorial", "0m {0}s (- 1m 10s) ({0}0 {0}%) {1}", 2.5, 100},
      {"a date with a month's name after the values", "step {0}0 loss {1} | Sun Mar 1 10:00:0{0}",
       2.5, 100},
      {"a timestamp on the epoch's heading", "10:00:0{0} Epoch {0}/6\ntrain Loss: {1}", 2.5, 1000},
      {"a timestamp on the epoch's summary",
       "epoch {0} step 5/10 loss 9.5\nepoch {0} step 10/10 loss {1}\n"
       "10:00:{0}0 epoch {0} mean loss 9.0",
       2.5, 1000},
      {"a timestamp alone on the line above", "2026-03-01 10:00:0{0},500 | \nstep={0}0 loss={1}",
       2.5, 100},
      {"the initials of training and validation", "Epoch: {0} | T_Loss {1} | V_Loss nan", 2.5},
      {"a consumed time", "epoch {0} loss {1}\nepoch {0} training time consumed: 9.0s", 2.5, 9000},
      {"epochs with a time and no loss", "Train epoch {0}, total time 9.0, accuracy 0.5", {}, 9000},
      {"char-rnn", "{0}00/900 (epoch 0), train_loss = {1}, time/batch = 0.100", 2.5, 100},
      {"fms-fsdp", "step: {0}0\nloss: {1}\ncurrent step time: 0.1", 2.5, 100},
      {"SlowFast", R"({{"_type": "train_iter", "dt": 0.1, "iter": "{0}/9", "loss": {1}}})", 2.5,
       100},
      {"a time zone", "2026-03-01T10:00:0{0}.5+08:00 step={0}0 loss={1}", 2.5, 100},
      {"a count of steps in a time's name", "Iter: {0}00 Time(50 iters): 5.0s Loss: {1}", 2.5, 100},
      {"such a time on its own line", "step {0}0 loss {1}\nTime for 10 steps: 1.0s", 2.5, 100},
      {"seconds for a count of steps", "step {0}0 | loss {1} | sec/10 iters: 1.0", 2.5, 100},
      {"Trax",
       "Step {0}0: Ran 10 train steps in 1.00 secs\nStep {0}0: train L2Loss | {1}\n"
       "Step {0}0: eval L2Loss | 9.5",
       2.5, 100},
      {"an evaluation's losses beside the step's", "step={0} loss={1} train_loss=9.25 val_loss=9.5",
       2.5},
      {"a training loss beside an evaluation's", "step={0} train_loss={1} val_loss=9.5", 2.5},
      {"OpenRLHF's fine-tuning",
       "Train step of epoch 0: {0}0%|# | {0}/9 [00:01<00:01, 10.00it/s, gpt_loss={1}, "
       "loss_mean=9.5]",
       2.5, 100},
      {"DeepSpeed-Chat's RLHF",
       "epoch: 0|step: {0}|ppo_ep: 1|act_loss: {1}|cri_loss: 9.5\n"
       "|E2E latency=0.10s |Training time=0.02s",
       2.5, 100},
      {"Detectron", R"({{"iter": {0}0, "loss": {1}, "mb_qsize": 8, "time": 0.1}})", 2.5, 100},
      {"pycls",
       R"({{"_type": "train_iter", "iter": "{0}0/90", "loss": {1}, "time_avg": 0.2, "time_diff": 0.1}})",
       2.5, 100},
      {"HiFi-GAN", "Steps : {0}0, Gen Loss Total : {1}, Mel-Spec. Error : 0.5, s/b : 0.100", 2.5,
       100},
      {"skorch", "  epoch    train_loss    valid_loss     dur\n  {0}    {1}    9.5    0.1000", 2.5,
       100},
      {"slime",
       "step {0}: {{'train/loss': {1}}}\n"
       "perf {0}: {{'perf/actor_train_time': 0.05, 'perf/step_time': 0.1}}",
       2.5, 100},
      {"StyleGAN",
       "tick {0} kimg {0}.0 sec/tick 0.1 sec/kimg 0.10 gpumem 2.00 augment 0.{0}",
       {},
       100,
       {},
       2},
      {"PyTorch/XLA",
       "| Training Device=xla:0/0 Step={0} Loss={1} Rate=90.0 GlobalRate={0}.0",
       2.5,
       {},
       90},
      {"a time that may be in seconds or milliseconds", "step {0} loss {1} step_time 4.5", 2.5},
      {"a bar beside such a time",
       "Train: {0}/9 [00:00<00:00, 200.00it/s]\nstep {0} loss {1} step_time 4.5", 2.5, 4.5},
  };
  for (LogRow row : forms) {
    const std::string log = records(row.log);
    row.log = log.c_str();
    expect({row});
  }
}

TEST_F(GeneralLog, AnEstimatorsEvaluationGivesNoTrainingLoss) {
  const std::string evaluation =
      "Saving dict for global step 9: global_step = 9, loss = 9.5\n"
      "***** Eval results *****\n  global_step = 9\n  loss = 9.5\n";
  expect_figure(parse_log(evaluation, {"--parser", "general"}), "loss", {});
  expect({{"after one record", ("loss = 2.5, step = 1\n" + evaluation).c_str(), 2.5}});
}

TEST_F(GeneralLog, OneRecordIsEnoughIfItsLossIsInTheGroupOfTraining) {
  expect({{"no counter", "{'train/loss': 2.5, 'train/dice loss': 1.5}\n", 2.5}});
}

TEST_F(GeneralLog, TheTrainingTimeOfAnEpochDoesNotCloseTheRun) {
  EXPECT_EQ(ending(parse_log(records("epoch {0} loss {1}\nepoch {0} training time: 9.0s"))),
            "incomplete");
}

TEST_F(GeneralLog, OnlyTheLastTrainingUnderAnUntitledBarCounts) {
  const auto training = [](const std::string& rate) {
    return records("{0}0%|# | {0}/6 [00:09<00:09, " + rate + "s/it]\nepoch: {0}, loss: {1}");
  };
  expect_figure(parse_log(training("9.00") + training("9.00") + training("2.00")), "step_time",
                2000);
}

TEST_F(GeneralLog, APassBelowAnEvaluationsTitleIsOneUnlessAllAre) {
  const std::string training = "loss: {1} ||: 100%|##| 9/9 [00:01<00:00, 10.00it/s]\nValidating";
  const std::string evaluation = "\nloss: 9.{0} ||: 100%|##| 9/9 [00:01<00:00, 50.00it/s]";
  const std::string single =
      records("step {0}/6 loss {1}") + "Testing\n" + records("step {0}/6 loss 9.{0}");
  expect({{"evaluations as long as training", records(training + evaluation).c_str(), 2.5, 100},
          {"evaluations that print nothing", records(training).c_str(), 2.5, 100},
          {"a second epoch after an evaluation that prints nothing",
           "step 1/2 loss 9.5\nstep 2/2 loss 8.5\nTesting\nstep 1/2 loss 3.5\nstep 2/2 loss 2.5\n",
           2.5},
          {"one evaluation at the end", single.c_str(), 2.5}});
}

std::string crash(const std::string& exception) {
  return "Traceback (most recent call last):\n  File \"train.py\", line 3, in <module>\n" +
         exception + '\n';
}

TEST_F(GeneralLog, TheFirstOfSeveralFailedLaunchesGivesTheCause) {
  const auto cause = [&](const std::string& log) {
    return parse_log(log)["failure"]["message"].text();
  };
  const std::string first = "python job 1\n" + crash("KeyError: 'a'");
  EXPECT_EQ(cause(first + "python job 2\n" + crash("KeyError: 'b'")), "KeyError: 'a'");
  const std::string usage = "eval.py: error: the following arguments are required: --model";
  EXPECT_EQ(cause(first + usage + '\n'), "KeyError: 'a'");
  EXPECT_EQ(cause(usage + '\n' + first), usage);
  const std::string steps = "a\nb\nc\nd\ne\nf\n" + records("step {0}/90 loss {1}");
  const std::string stop = "slurmstepd: error: *** JOB 7 ON a CANCELLED AT 2026-03-01T10:00:00\n";
  EXPECT_THAT(cause(steps + crash("KeyError: 'a'") + steps + stop), HasSubstr("KeyError: 'a'"));
  EXPECT_EQ(ending(parse_log(steps + crash("RuntimeError: CUDA out of memory.") + steps + stop)),
            "oom");
}

TEST_F(GeneralLog, AKilledJobThatCountsEpochsHasACause) {
  EXPECT_EQ(ending(parse_log(records("EPOCH {0} COMPLETED") +
                             "slurmstepd: error: *** JOB 7 ON a CANCELLED AT 2026-03-01T10:00:00 "
                             "***\n")),
            "cancelled");
}

TEST_F(GeneralLog, ALoopThatUsesTheTrainerOnlyToEvaluateIsNotTheTrainers) {
  const std::string evaluation = "{'eval_loss': 9.5, 'eval_runtime': 2.0, 'epoch': 1.0}\n";
  expect_figure(parse_log(records("loss: 9.{0}\nloss: {1}") + evaluation), "loss", 2.5);
  expect_figure(parse_log(evaluation), "eval_loss", 9.5);
}

TEST_F(GeneralLog, TheTrainersBarIsFoundWhenItsRecordsAreBuffered) {
  const std::string drawing = " {0}%|# | {0}0/900 [0{0}:00<50:00, 6.00s/it]";
  const Value run =
      parse_log(records(drawing + '\n' + drawing) + records("{{'loss': {1}, 'epoch': 0.{0}}}"));
  expect_figure(run, "step_time", 6000);
}

}  // namespace
}  // namespace runbench::test
