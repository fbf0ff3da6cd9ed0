// Logs that can be read in two ways. The general parser decides by their evidence, or refuses them.
#include <fmt/format.h>

#include "plugins/general_log.hpp"

namespace runbench::test {
namespace {

/// Returns a line for each step. In `form`, `{0}` is the step and `{1}` is a loss that falls
/// steadily from `from` to `to`.
std::string series(int count, const std::string& form, double from, double to) {
  std::string log;
  for (int i = 1; i <= count; ++i) {
    const double loss = from + (to - from) * (i - 1) / std::max(count - 1, 1);
    log += fmt::format(fmt::runtime(form), i, fmt::format("{:.3f}", loss)) + '\n';
  }
  return log;
}

class GeneralDoubt : public GeneralLog {
 protected:
  void expect_refusal(const std::string& log, const char* flag) {
    const Value run = parse_log(log, {"--parser", "general"});
    EXPECT_EQ(figure(run, "loss"), Value());
    ASSERT_EQ(ending(run), "no_metrics");
    EXPECT_THAT(run["failure"]["hint"].text(), HasSubstr(flag));
  }

  Value launch(const Words& words) {
    return json_of(Words{"run"} + words)["cases"].list().at(0)["runs"].list().at(0);
  }
};

TEST_F(GeneralDoubt, TheOtherNumbersShowWhatACommaMeans) {
  expect({
      {"a later loss below 1", "step 1 loss 3,512\nstep 2 loss 0,912\nstep 3 loss 2,512\n", 2.512},
      {"only the last line shows it", "step 1 loss 3,512\nstep 2 loss 2,512 acc 0,5\n", 2.512},
      {"a learning rate", "step 1 loss 3,512 lr 0,001\nstep 2 loss 2,512 lr 0,001\n", 2.512},
      {"an evaluation", "step 1 loss 3,512\nstep 2 loss 2,512\nval loss 2,75\n", 2.512},
      {"the speeds follow the loss",
       "step 1 loss 3,51 dt 1,250 s 1,500 img/s\nstep 2 loss 2,51 dt 1,250 s 1,500 img/s\n", 2.51,
       1250, 1.5},
      {"a table", "step;loss;acc\n1;3,512;0,1\n2;2,512;0,2\n", 2.512},
      {"a negative loss", "step 1 loss -0,512\nstep 2 loss -2,512\n", -2.512},
      {"an exponent", "step 1 loss 3,5E-04\nstep 2 loss 2,512E-04\n", 2.512e-4},
      {"a point in another value", "step 1 loss 3,512 acc 0.1\nstep 2 loss 2,512 acc 0.2\n", 2512},
      {"a loss with two commas", "step 1 loss 1,003,512\nstep 2 loss 9,512\nstep 3 loss 2,512\n",
       2512},
      {"a loss with no comma", "step 1 loss 3,512\nstep 2 loss 980\nstep 3 loss 970\n", 970},
      {"a list beside a loss with a point",
       "step 1 gpus 0,1 loss 3.5 1,850 img/s\nstep 2 gpus 0,1 loss 2.5 1,850 img/s\n",
       2.5,
       {},
       1850},
  });
}

TEST_F(GeneralDoubt, ALossWithAnUnclearCommaIsRefused) {
  const std::string log = "step 1 loss 3,512\nstep 2 loss 2,812\nstep 3 loss 2,512\n";
  expect_refusal(log, "--field decimal=comma");
  expect_figure(parse_log(log, {"--field", "decimal=comma"}), "loss", 2.512);
  expect_figure(parse_log(log, {"--field", "decimal=point"}), "loss", 2512);
  write("a.log", log);
  EXPECT_THAT(refusal({"parse", "a.log", "--field", "decimal=dot"}), HasSubstr("point or comma"));

  const std::string early = series(5000, "step {0} loss 2,512", 0, 0);
  const Value late = parse_log(early + "val loss 0,9\n", {"--parser", "general"});
  expect_figure(late, "loss", 2.512);
  EXPECT_EQ(late["steps"].integer(), 5000);
  expect_refusal(series(200'000, "step {0} loss 2,512", 0, 0) + "val loss 0,9\n", "decimal=comma");
}

TEST_F(GeneralDoubt, APointAmongDecimalCommasMaySeparateThousands) {
  const std::string log = "step 1 loss 3,51 1.850 img/s\nstep 2 loss 2,51 1.850 img/s\n";
  expect_refusal(log, "--field decimal=comma");
  expect_figure(parse_log(log, {"--field", "decimal=comma"}), "throughput", 1850);
  expect_figure(parse_log(log, {"--field", "decimal=point"}), "throughput", 1.85);
  expect({{"another value has a decimal point",
           "step 1 loss 3,51 lr 0.001 1.850 img/s\nstep 2 loss 2,51 lr 0.001 1.850 img/s\n",
           2.51,
           {},
           1.85}});
}

TEST_F(GeneralDoubt, APointBeforeACommaMaySeparateThousands) {
  const std::string log = "step 1 loss 2.850,5\nstep 2 loss 1.850,25\n";
  expect_refusal(log, "--field decimal=comma");
  EXPECT_THAT(parse_log(log, {"--parser", "general"})["failure"]["message"].text(),
              HasSubstr("'loss 1.850' may have a decimal point"));
  expect_figure(parse_log(log, {"--field", "decimal=comma"}), "loss", 1850.25);
  expect({{"a later loss below 1", "step 1 loss 1.850,5\nstep 2 loss 0.850,5\n", 0.85},
          {"a table", "step,loss,size\n1,2.850,5\n2,1.850,5\n", 1.85}});
}

/// Returns 40 records that are 100 steps of `seconds` apart. `{2}` in `form` is a clock, and `{3}`
/// is the time that is left.
std::string timed(const std::string& form, double seconds) {
  const auto clock = [&](int records) {
    const int whole = static_cast<int>(records * 100 * seconds);
    return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
  };
  std::string log;
  for (int i = 1; i <= 40; ++i)
    log += fmt::format(fmt::runtime(form), 100 * i, 2.5, clock(i), clock(40 - i)) + '\n';
  return log;
}

TEST_F(GeneralDoubt, OtherTimesShowTheUnitOfAStepTime) {
  for (const double seconds : {0.8, 0.0008}) {
    const std::string plain = timed("step {0} loss {1} step_time 0.8", seconds);
    for (const std::string& log :
         {timed("0{2} step {0} loss {1} step_time 0.8", seconds),
          timed("0{2} step {0} loss {1} time 0.8", seconds),
          timed("step {0} loss {1} step_time 0.8 elapsed {2}", seconds),
          timed("step {0}/4000 loss {1} step_time 0.8 eta {3}", seconds),
          timed(fmt::format("step {{0}} loss {{1}} step_time 0.8 {} it/s", 1 / seconds), seconds),
          timed(fmt::format("Train: {{0}}/4000 [00:01<00:01, {}it/s]\nstep {{0}} loss {{1}} dt 0.8",
                            1 / seconds),
                seconds),
          plain + fmt::format("Total time: {} s\n", 4100 * seconds)}) {
      SCOPED_TRACE(log.substr(0, 120));
      expect_figure(parse_log(log), "step_time", 1000 * seconds);
    }
  }
}

TEST_F(GeneralDoubt, AStepTimeIsInSecondsOnlyIfMillisecondsAreImplausible) {
  expect({
      {"no step takes 20 µs", "step 1 loss 3.5 dt 0.02\nstep 2 loss 2.5 dt 0.02\n", 2.5, 20},
      {"no step has a quarter of an image",
       "step 1 loss 3.5 dt 0.5 512 img/s\nstep 2 loss 2.5 dt 0.5 512 img/s\n", 2.5, 500, 512},
      {"a step may have 64 images",
       "step 1 loss 3.5 dt 0.5 128000 img/s\nstep 2 loss 2.5 dt 0.5 128000 img/s\n",
       2.5,
       {},
       128000},
  });
  const std::string log = "step 1 loss 3.5 dt 0.5\nstep 2 loss 2.5 dt 0.5\n";
  const Value run = parse_log(log);
  expect_figure(run, "step_time", std::nullopt);
  EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("--field step_time.unit=ms")));
  expect_figure(parse_log(log, {"--field", "step_time=dt"}), "step_time", std::nullopt);
  expect_figure(parse_log(log, {"--field", "step_time.unit=ms"}), "step_time", 0.5);
}

TEST_F(GeneralDoubt, TheWallTimeOfALaunchRulesOutSeconds) {
  write("log", series(400, "step {0} loss {1} dt 0.5", 3.5, 2.5));
  const Value run = launch({"--", "sh", "-c", "sleep 0.2; cat log"});
  expect_figure(run, "step_time", 0.5);
  expect_figure(run, "sustained_step_time", 0.5);

  // In seconds, the times of these two records alone would add up to about the wall time.
  write("log", "step 1000 loss 3.5 dt 0.1\nstep 2000 loss 2.5 dt 0.1\n");
  expect_figure(launch({"--", "sh", "-c", "sleep 0.25; cat log"}), "step_time", 0.1);
}

// A busy machine may stretch these launches to many times their sleep, with the same results.
TEST_F(GeneralDoubt, TheWallTimeOfALaunchConfirmsSeconds) {
  write("log", series(4, "step {0} loss {1} dt 0.1", 3.5, 2.5));
  expect_figure(launch({"--", "sh", "-c", "sleep 0.4; cat log"}), "step_time", 100);
  expect_figure(launch({"--", "sh", "-c", "sleep 1.2; cat log"}), "step_time", 100);
}

TEST_F(GeneralDoubt, MetersAndEpochsAreInSecondsUnlessTheWallTimeRulesThatOut) {
  const std::vector<std::tuple<const char*, const char*, double>> rows{
      {"step {0} Time 25.0 (25.0) Loss {1}", "step_time", 25},
      {"epoch {0} loss {1} time 25.0", "step_time", 25},
      {"epoch {0} step 1 loss {1}\nepoch {0} step 2 loss {1}\nEpoch time: 25.0", "epoch_time",
       0.025}};
  for (const auto& [form, metric, in_milliseconds] : rows) {
    SCOPED_TRACE(form);
    const std::string log = series(12, form, 3.5, 2.5);
    expect_figure(parse_log(log), metric, 1000 * in_milliseconds);
    write("log", log);
    expect_figure(launch({"--", "sh", "-c", "sleep 0.3; cat log"}), metric, in_milliseconds);
  }
  const Value run = parse_log(series(4, "epoch {0} loss {1} time 41500.0", 3.5, 2.5));
  expect_figure(run, "step_time", std::nullopt);
  EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("--field step_time.unit=ms")));
}

TEST_F(GeneralDoubt, FindsALastEvaluationWhoseLossesAreNoHigher) {
  const auto training = [](const char* form) { return series(20, form, 4.5, 2.5); };
  const auto test = [](const char* form, int count = 8) { return series(count, form, 2.0, 2.0); };
  const char* const bare = "step {0} loss {1}";
  const std::string later = series(20, bare, 2.5, 2.5);
  const std::vector<std::pair<const char*, std::string>> rows{
      {"a further field", training(bare) + test("step {0} loss {1} acc 0.5")},
      {"another order", training("step {0} loss {1} acc 0.5") + test("step {0} acc 0.5 loss {1}")},
      {"far faster steps", training("step {0} loss {1} dt 9ms") + test("step {0} loss {1} dt 3ms")},
      {"timestamps that show such steps",
       training("10:{0:02}:00 step {0} loss {1}") + test("10:21:0{0} step {0} loss {1}")},
      {"the same pass after an earlier epoch", training(bare) + test(bare) + later + test(bare)},
      {"the same pass after every second epoch",
       training(bare) + later + test(bare) + later + later + test(bare)},
      {"a higher total and no learning rate",
       training("step {0}/20 loss {1} lr 0.1") + test("step {0}/50 loss {1}", 50)},
      {"another counter with more records that are far faster",
       training("step {0} loss {1} dt 9ms") + test("batch {0} loss {1} dt 3ms", 50)},
      {"another rank begins it",
       training("[rank 0] step {0} loss {1} lr 0.1\n[rank 1] step {0} loss {1} lr 0.1") +
           test("[rank 1] step {0} loss {1}\n[rank 0] step {0} loss {1}")},
      {"a far faster second record of the last epoch",
       training("epoch {0} loss {1} time 9s") + "epoch 20 loss 2.0 time 2s\n"},
      {"a further field after a long training",
       series(3000, bare, 4.5, 2.5) + test("step {0} loss {1} acc 0.5")},
  };
  for (const auto& [why, log] : rows) {
    SCOPED_TRACE(why);
    expect_figure(parse_log(log), "loss", 2.5);
  }
}

TEST_F(GeneralDoubt, ALastPassThatShowsTrainingCounts) {
  const char* const bare = "step {0} loss {1}";
  const auto twice = [](const char* form, int count, double from) {
    return series(20, form, 4.5, 2.5) + series(count, form, from, 2.0);
  };
  const std::vector<std::pair<const char*, std::string>> rows{
      {"it is as long as an epoch", twice(bare, 20, 2.0)},
      {"its loss falls", twice(bare, 8, 2.5)},
      {"it is as fast", twice("step {0} loss {1} dt 9ms", 8, 2.0)},
      {"it has a learning rate", twice("step {0} loss {1} lr 0.1", 8, 2.0)},
      {"it has the same total", twice("step {0}/20 loss {1}", 8, 2.0)},
      {"it says so", twice("train step {0} loss {1}", 8, 2.0)},
      {"a title says so", series(20, bare, 4.5, 2.5) + "Fine-tuning\n" + series(8, bare, 2, 2)},
      {"a crash cut it short", twice(bare, 8, 2.0) + "Traceback (most recent call last):\n"},
      {"a second epoch is faster, and its loss falls",
       series(20, "step {0} loss {1} dt 9ms", 4.5, 2.5) +
           series(20, "step {0} loss {1} dt 3ms", 2.5, 2)},
      {"another form whose loss falls",
       series(20, bare, 4.5, 2.5) + series(50, "batch {0} loss {1}", 2.5, 2.0)},
  };
  for (const auto& [why, log] : rows) {
    SCOPED_TRACE(why);
    expect_figure(parse_log(log), "loss", 2.0);
  }
  write("log", twice(bare, 20, 2.0));
  expect_figure(launch({"--max-steps", "25", "--", "cat", "log"}), "loss", 2.0);
}

TEST_F(GeneralDoubt, ALastPassThatMayBeEitherIsRefused) {
  const char* const bare = "step {0} loss {1}";
  const std::string training = series(20, bare, 4.5, 2.5);
  const std::vector<std::tuple<const char*, std::string, double>> rows{
      {"a short pass", training + series(8, bare, 2.0, 2.0), 2.0},
      {"one after a long training", series(3000, bare, 4.5, 2.5) + series(8, bare, 2.0, 2.0), 2.0},
      {"higher losses", training + series(20, bare, 9.0, 9.0), 9.0},
      {"a whole pass with a further field",
       training + series(20, "step {0} loss {1} acc 0.5", 2, 2), 2.0},
      {"a higher total",
       series(20, "step {0}/20 loss {1}", 4.5, 2.5) + series(50, "step {0}/50 loss {1}", 2.0, 2.0),
       2.0},
      {"a second record in only the last epoch",
       series(20, "epoch {0} loss {1}", 4.5, 2.5) + "epoch 20 loss 2.0\n", 2.0},
      {"no counter and a further field",
       series(20, "loss: {1}", 4.5, 2.5) + "loss: 2.0, acc: 0.5\n", 2.0},
  };
  for (const auto& [why, log, last_loss] : rows) {
    SCOPED_TRACE(why);
    expect_refusal(log, "--field last_pass=evaluation");
    expect_figure(parse_log(log, {"--field", "last_pass=evaluation"}), "loss", 2.5);
    expect_figure(parse_log(log, {"--field", "last_pass=training"}), "loss", last_loss);
  }
}

TEST_F(GeneralDoubt, OtherLinesWithALossDoNotHideTheEpochs) {
  std::string reloaded;
  for (int i = 1; i <= 3; ++i) {
    const std::string checkpoint = fmt::format("meta: {{'iteration': {}, 'train_loss': 9.5}}\n", i);
    for (int fit = 0; fit < 2; ++fit)
      reloaded += checkpoint + series(4, "epoch {0} loss={1}", 4.5, 2.5);
  }
  const std::string tested =
      "epoch 1 loss 9.9\n" +
      series(4, "epoch {0} loss {1}\ntesting in eval mode\nepoch {0} loss 9.{0}", 4.5, 2.5);
  expect({{"a checkpoint that is described again", reloaded.c_str(), 2.5},
          {"a message that names the mode", tested.c_str(), 2.5}});
}

TEST_F(GeneralDoubt, AnElapsedTimeMayBeginAgainWithALaunch) {
  const auto launch_of = [](const std::string& tens) {
    return "a\nb\nc\nd\ne\nf\n" +
           series(8, "epoch {0} loss {1}\nTime elapsed: {0}" + tens + " s", 4.5, 2.5);
  };
  expect_figure(parse_log(launch_of("00") + launch_of("0")), "step_time", 1e4);
}

TEST_F(GeneralDoubt, ALastLaunchNeedsNoSignAndNoFallingLoss) {
  const std::string first = series(5, "epoch {0} loss {1}", 4.5, 2.5);
  for (const std::string& rest :
       {series(5, "epoch {0} elbo {1}", 0.5, 2.0), series(2, "step {0} elbo {1}", 1.99, 2.0),
        "epoch 5 gap 0.3\n" + series(5, "iter {0} elbo {1}", 1.9, 2.0),
        series(5, "elbo: {1}", 4.0, 2.0)}) {
    SCOPED_TRACE(rest);
    expect_refusal(first + rest, "--field loss=elbo");
    expect_figure(parse_log(first + rest, {"--field", "loss=elbo"}), "loss", 2.0);
    expect_figure(parse_log(first + rest, {"--field", "loss=loss"}), "loss", 2.5);
  }
  for (const std::string& rest :
       {"Testing\n" + series(5, "step {0} wer {1}", 0.5, 0.4),
        series(5, "[{0}/5] wer {1}", 0.5, 0.6), series(5, "Horizon step {0}, MAE: {1}", 0.5, 0.9),
        series(5, "step {0} predicted {1}", 0.5, 0.9), series(5, "temperature: {1}", 1.2, 0.5),
        series(5, "epoch {0} samples {1}", 64, 64)}) {
    SCOPED_TRACE(rest);
    expect_figure(parse_log(first + rest), "loss", 2.5);
  }
}

TEST_F(GeneralDoubt, ScoresAloneAreALaunchOnlyAfterItsFirstMessages) {
  const std::string first = "Using cuda\n" + series(5, "epoch {0} loss {1}", 4.5, 2.5);
  const std::string scores = series(5, "epoch {0} acc {1}", 0.1, 0.5);
  expect_refusal(first + "Using cuda\n" + scores, "--field loss=none or --field loss=loss");
  expect_figure(parse_log(first + scores), "loss", 2.5);
}

TEST_F(GeneralDoubt, ScoredEpochsAfterATrainingWithoutEpochsMayBeALaunch) {
  const std::string steps = series(5, "step {0} loss {1}", 4.5, 2.5);
  const std::string log = steps + series(5, "epoch {0} acc {1}", 0.1, 0.5);
  expect_refusal(log, "--field loss=none or --field loss=loss");
  expect_figure(parse_log(log, {"--field", "loss=loss"}), "loss", 2.5);
  expect({{"scores between the losses",
           series(5, "step {0} loss {1}\nepoch {0} acc 0.{0}", 4.5, 2.5).c_str(), 2.5}});
}

TEST_F(GeneralDoubt, ASpeedDoesNotPassBesideAFieldThatMayBeTheLoss) {
  const std::string form = "(epoch: 1, iters: {0}, time: 0.1, data: 0.01) G_GAN: 0.{0} G_L1: {1}";
  const std::string log = series(5, form, 4.5, 2.5);
  expect_refusal(log, "--field loss=G_GAN or --field loss=G_L1, or add --field loss=none");
  expect_figure(parse_log(log, {"--field", "loss=G_L1"}), "loss", 2.5);
  for (const char* other :
       {"step {0} G_L1: 30.0 90 img/s", "{0}0%|# | {0}/9 [00:01<00:01, 9.00it/s, vb={1}]",
        "train step {0} 90 img/s\nG_L1: {1}"}) {
    SCOPED_TRACE(other);
    expect_refusal(series(5, other, 2.5, 4.5), "--field loss=none");
  }
  const Value unjudged = parse_log(log, {"--field", "loss=none"});
  EXPECT_EQ(unjudged["failure"], Value());
  expect_figure(unjudged, "step_time", 100);
}

TEST_F(GeneralDoubt, ANanInAFieldThatMayBeTheLossFailsTheRun) {
  const std::string healthy = series(5, "train step {0} vb {1} 90 img/s", 4.5, 2.5);
  EXPECT_EQ(ending(parse_log(healthy + "train step 6 vb nan 90 img/s\n")), "diverged");
  EXPECT_EQ(ending(parse_log(series(5, "train step {0} vb nan 90 img/s", 0, 0))), "diverged");
}

TEST_F(GeneralDoubt, ABenchmarkOfSpeedAloneNeedsNoLoss) {
  for (const char* form :
       {"Iter #{0}: 90.0 img/sec per GPU +-{1}", "step {0} 90 img/s fwd_ms {1} latency {1}",
        "step {0} 90 img/s TFLOPs {1} accuracy 0.{0}", "step {0} 90 img/s momentum 0.9",
        "step {0} 90 img/s\nppl: {1}"}) {
    expect({{form, series(5, form, 4.5, 2.5).c_str(), {}, {}, 90}});
  }
}

TEST_F(GeneralDoubt, FindsATracebackWhoseLinesPowerShellHasWrapped) {
  const Value run = parse_log(
      "Traceback (most recent call last):\n  File \"train.py\", \nline 9, in <module>\nKeyError: "
      "1\n");
  EXPECT_EQ(ending(run), "exit");
}

TEST_F(GeneralDoubt, ReadsFormsThatHaveOneReasonableReading) {
  const std::string bars = series(3,
                                  "100%|##| 4/4 [00:02<00:00, 2.00it/s]\nValidation: 100%|##| 2/2 "
                                  "[00:01<00:00, 9.00it/s]\nval loss {1}",
                                  4.5, 2.5);
  expect({
      {"no mark after the name", "epoch 1 loss3.5\nepoch 2 loss2.5\n", 2.5},
      {"a remark with a number",
       "step 1 Loss (last 100): 3.5\nstep 2 Loss (last 100): 2.5\nstep 2, Val Loss (last 100): "
       "9.5\n",
       2.5},
      {"a loss and a score", "epoch 1 loss/acc: 3.5/0.1\nepoch 2 loss/acc: 2.5/0.2\n", 2.5},
      {"only validation's bars have a title", bars.c_str(), {}, 500},
      {"ColBERT",
       "#> LR will use 9 warmup steps\n[Mar 2, 10:00:00] 1 3.5\n[Mar 2, 10:00:02] 2 3.0\n[Mar 2, "
       "10:00:04] 3 2.5\n",
       2.5, 2000},
      {"EDSR", "[16/48]\t[L1: 3.5]\t9.0+0.5s\n[32/48]\t[L1: 2.5]\t9.0+0.5s\n", 2.5},
      {"PyTorch's example of style transfer",
       "Epoch 1:\t[2/9]\tcontent: 1.5\tstyle: 2.0\ttotal: 3.5\nEpoch 1:\t[4/9]\tcontent: "
       "1.5\tstyle: 1.0\ttotal: 2.5\n",
       2.5},
  });
}

}  // namespace
}  // namespace runbench::test
