// Logs with several candidates for the loss, and logs whose memory or counters cannot be read.
#include <fmt/format.h>

#include <array>
#include <string>

#include "plugins/general_log.hpp"

namespace runbench::test {
namespace {

/// Returns a line for each count. In `form`, `{0}` is the count and `{1}` is 100 minus the count.
std::string counted(int first, int last, const std::string& form) {
  std::string log;
  for (int i = first; i <= last; ++i)
    log += fmt::format(fmt::runtime(form), i, fmt::format("{}.0", 100 - i)) + '\n';
  return log;
}

class GeneralChoice : public GeneralLog {
 protected:
  void expect_loss(const std::string& log, double loss, const Words& flags = {}) {
    SCOPED_TRACE(log);
    const Value run = parse_log(log, Words{"--parser", "general"} + flags);
    EXPECT_EQ(run["failure"], Value());
    expect_figure(run, "loss", loss);
  }

  void expect_refusal(const std::string& log, const char* message) {
    SCOPED_TRACE(log);
    const Value run = parse_log(log);
    ASSERT_EQ(ending(run), "no_metrics");
    EXPECT_THAT(run["failure"]["message"].text(), HasSubstr(message));
  }
};

TEST_F(GeneralChoice, ACountMayGoBackAfterARecordThatHadNone) {
  expect_loss("step=5e-324 loss=4.5\nstep=2 loss=3.5\nstep=1 loss=3.0\nstep=2 loss=2.5\n", 2.5);
}

TEST_F(GeneralChoice, MemoryThatIsMostlyUnreadableFailsTheRun) {
  for (const std::string form : {"step {0} | loss: {1} | mem: ", "step {0} loss {1} mem ",
                                 "step {0} loss {1}\nmax memory: "}) {
    for (const char* text : {"N/A GiB", "nan GiB", "None"}) {
      expect_refusal(counted(1, 3, form + "7.5 GiB") + counted(4, 30, form + text), "peak_memory");
    }
    const std::string late = counted(1, 28, form + "7.5 GiB") + counted(29, 30, form + "N/A");
    const std::string never = counted(1, 30, form + "N/A");
    std::string sampled;
    for (int step = 1; step < 30; step += 5)
      sampled += counted(step, step, form + "7.5 GiB") + counted(step + 1, step + 4, form + "N/A");
    expect({{"only the last two", late.c_str(), 70, {}, {}, 7.5},
            {"never measured", never.c_str(), 70},
            {"measured in every fifth step", sampled.c_str(), 70, {}, {}, 7.5}});
  }
}

TEST_F(GeneralChoice, StepsWithoutAMemoryCountOnlyAgainstStepsThatHaveOne) {
  const std::string none = counted(1, 27, "step {0} loss {1} mem: N/A");
  expect_refusal(none + counted(28, 30, "step {0} loss {1} mem: 7.5 GiB"), "only 3 of the 30");
  expect({{"a closing line", (none + "max memory: 7.5 GiB\n").c_str(), 73, {}, {}, 7.5}});
}

TEST_F(GeneralChoice, ARarerKindOfRecordMayCarryTheLossOn) {
  const std::string first = counted(1, 20, "step {0} loss {1}");
  expect_loss(first + "[200] train_loss=3.5\n[400] train_loss=2.5\n", 2.5);
  expect_loss(first + "[10] train_loss=3.5\n[20] train_loss=2.5\n", 80);
  expect_loss(first + "[200] eval_loss=3.5\n[400] eval_loss=2.5\n", 80);
}

TEST_F(GeneralChoice, EachSpeedCountsIfTheLossesAreFarRarer) {
  const std::string speeds = "10:{0}:00 speed: 90 img/s";
  const std::string log = counted(10, 14, speeds) + "step 100 loss 3.5\n10:15:00 speed: 9 img/s\n" +
                          counted(16, 19, speeds) + "step 200 loss 2.5\n10:20:00 speed: 9 img/s\n";
  expect_figure(parse_log(log), "throughput", 90);
}

TEST_F(GeneralChoice, AHashInAHeaderIsAColumnOnlyIfTheRowsHaveACellForIt) {
  expect_loss("#  step  loss  acc\n" + counted(1, 5, "{0}  {1}  0.5"), 95);
  expect_loss("#  step  loss  acc\n" + counted(1, 5, "{0}  {0}0  {1}  0.5"), 95);
  expect_loss("#  step  rmse_val  rmse_trn  rmse_e_trn\n" + counted(1, 5, "{0}  0.5  {1}  0.2"),
              95);
}

TEST_F(GeneralChoice, RefusesALossThatAnotherOutlasts) {
  const std::string first = counted(1, 20, "step {0} loss {1}");
  const std::string log = first + counted(51, 56, "train_loss {1}");
  expect_refusal(log, "train_loss, loss");
  expect_loss(log, 44, {"--field", "loss=train_loss"});
  expect_loss(first + "train_loss 2.5\n", 80);
}

TEST_F(GeneralChoice, EpochsWinOverFarRarerSteps) {
  const std::string epochs = "Epoch summary, avg loss: {1}";
  expect_loss(counted(1, 10, epochs) + "step 100 loss 9.5\n" + counted(11, 20, epochs) +
                  "step 200 loss 8.5\n" + counted(21, 25, epochs),
              75);
  expect_loss(counted(1, 9, "step {0} loss {1}\nEpoch summary, avg loss: 9.{0}"), 91);
}

TEST_F(GeneralChoice, TwoNoisyLossesInEachEpochAreBothTraining) {
  constexpr std::array kNoise{0.0, 6.0, 4.0, 1.0, 7.0, 2.0, 3.0, 9.0};
  std::string batches;
  std::string evaluated;
  for (std::size_t epoch = 0; epoch < 40; ++epoch) {
    const double first = 50 - 0.5 * static_cast<double>(epoch) + kNoise.at(2 * epoch % 8);
    const double second = 50 - 0.5 * static_cast<double>(epoch) + kNoise.at((2 * epoch + 1) % 8);
    batches += fmt::format("Epoch: {}\nLoss: {:.1f}\nLoss: {:.1f}\n", epoch, first, second);
    evaluated += fmt::format("Epoch: {}\nLoss: {:.1f}\nLoss: {:.1f}\n", epoch, first, second + 20);
  }
  expect_loss(batches, 39.5);
  expect_loss(evaluated, 33.5);
}

TEST_F(GeneralChoice, TheRecordWithALearningRateGivesTheLossOfItsStep) {
  expect_loss(counted(1, 5, "step {0} loss 9.{0}\nstep {0} lr 0.1 loss {1}"), 95);
  expect_loss(counted(1, 5, "step {0} lr 0.1 loss {1}\nstep {0} loss 9.{0}"), 95);
}

TEST_F(GeneralChoice, APartIsNoLossBesideAnotherCandidate) {
  expect_refusal(counted(1, 5, "Epoch {0} | Train MSE: {1} | Mask Loss: 0.{0}"), "Train MSE");
  expect_refusal(counted(1, 5, "step {0} nll {1} kl_loss 0.{0}"), "nll");
  expect_refusal(counted(1, 5, "iteration {0}/9\n Value function loss: {1}\n Policy loss: 0.{0}"),
                 "Value function loss");
  expect_loss(counted(1, 5, "Epoch {0} | Train MSE: 0.{0} | Loss: {1}"), 95);
  expect_loss(counted(1, 5, "step {0} mask_loss {1} aux_loss 0.{0}"), 95);
}

TEST_F(GeneralChoice, OtherValuesCalledLossDoNotWin) {
  expect_loss(counted(1, 5, "iter:{0}, avg_loss:loss:9.{0}, loss:{1}"), 95);
  expect_loss("epoch 1 loss 2.5 lr 0.1\ntask A loss 0.5 f1 0.9\ntask B loss 7.5 f1 0.8\n", 2.5);
  expect_loss("epoch 1 loss 2.5 lr 0.1\n" + counted(1, 5, "step {0} loss {1} accuracy 0.5"), 95);
  expect_loss(counted(1, 3, "step {0} loss {1}") +
                  counted(11, 30, "wandb: WARNING Dropping entry: step: {0}, loss: {1}"),
              97);
}

TEST_F(GeneralChoice, AnEpochsTimeCoversItsStepsIfEachEpochHasOneRecord) {
  const std::string header = "epoch,step,loss,epoch_time(s)\n";
  const std::string each = header + "1,100,4.5,52.0\n2,200,3.5,50.0\n3,300,2.5,50.0\n";
  const std::string some = header + "1,100,4.5,52.0\n3,300,3.5,50.0\n5,500,2.5,50.0\n";
  expect({{"each epoch", each.c_str(), 2.5, 500}, {"every second epoch", some.c_str(), 2.5}});
}

TEST_F(GeneralChoice, ACountInAGroupCalledTimeIsNoTime) {
  const Value run =
      parse_log("time/iterations,time/fps,train/loss\n10,90,4.5\n20,90,3.5\n30,90,2.5\n");
  expect_figure(run, "throughput", 90);
  EXPECT_EQ(run["facts"]["field.step_time"], Value());
}

}  // namespace
}  // namespace runbench::test
