// Runs that trained nothing must fail with every parser, and their healthy twins must pass.
// The logs here are model-written, in the formats of the trainers.
#include <fmt/format.h>

#include "formats/text.hpp"
#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

/// A log format. In `record`, {0} is the step, {1} the loss field and {2} the gradient norm.
struct LogFormat {
  std::string parser;
  Words flags;
  std::string record;
  std::string loss_field;
  std::string closing;
};

const std::vector<LogFormat> kLogFormats{
    {"command",
     {"--metric", "loss=loss=(\\S+)", "--metric", "grad_norm=norm=(\\S+)", "--metric",
      "throughput=tps=(\\S+)", "--done-pattern", "^done"},
     "step {0} {1}norm={2} tps=100",
     "loss={} ",
     "done"},
    {"fms",
     {},
     "{{{1}'grad_norm': {2}, 'learning_rate': 1e-05, 'epoch': {0}}}",
     "'loss': {}, ",
     "{'train_runtime': 9.0, 'train_samples_per_second': 8.0, 'train_loss': 0.5, 'epoch': 9}"},
    {"torchtitan",
     {},
     "step: {0}  {1}grad_norm: {2}  memory: 3.00GiB(4.00%)  tps: 100  mfu: 9.00%",
     "loss: {}  ",
     "Training completed"},
    {"mindspeed",
     {},
     " iteration {0}/ 99 | elapsed time per iteration (ms): 10.0 | {1}grad norm: {2} |",
     "lm loss: {} | ",
     "[after training is done]"},
    {"graphcore",
     {},
     "Step: {0} - {1}grad_norm: {2} - throughput: 100 samples/sec",
     "loss: {} - ",
     "Finished training."},
    {"tft",
     {},
     "DLL 2025-01-02 03:04:05.06 - (0, {0}) {1}grad_norm : {2}  train.total_ips : 100 ",
     "loss : {}  ",
     "DLL 2025-01-02 03:04:06.06 - () train.total_ips : 100 "},
};

/// A loss of `-` is left out of its record. The last gradient norm is repeated as needed.
std::string log_in(const LogFormat& format, const std::string& losses, const std::string& norms) {
  const Words norm = formats::split_list(norms, " ");
  std::string log;
  std::size_t step = 0;
  for (const std::string& loss : formats::split_list(losses, " ")) {
    const std::string field = loss == "-" ? "" : fmt::format(fmt::runtime(format.loss_field), loss);
    const std::string& own_norm = norm[std::min(step, norm.size() - 1)];
    log += fmt::format(fmt::runtime(format.record), ++step, field, own_norm) + '\n';
  }
  return log + format.closing + '\n';
}

std::string repeated(const std::string& text, std::size_t count) {
  return formats::join(Words(count, text), "");
}

class UntrainedRuns : public Workspace {
 protected:
  static Words reading(const LogFormat& format) {
    return Words{"--plugin", "command"} +
           (format.flags.empty() ? Words{"--parser", format.parser} : format.flags);
  }

  Value launched(const std::string& log, const Words& flags) {
    write("job.log", log);
    const Words command{"--", "cat", "job.log"};
    const Finished finished = runbench(Words{"run", "--format", "json"} + flags + command);
    return finished.json()["cases"].list().at(0)["runs"].list().at(0);
  }
};

TEST_F(UntrainedRuns, FailWithEveryParserBareOrLaunched) {
  struct Row {
    std::string why, losses, norms, wanted;
    std::string settings{};
  };
  const std::string no_clipping = "max_grad_norm=0\n";
  const std::vector<Row> rows{
      {"healthy", "3.1 2.8 2.6 2.5 2.4 2.3 2.2 2.1", "1.5", "ok"},
      {"0 throughout", "0.0 0.0 0.0 0.0 0.0 0.0 0.0 0.0", "0.0", "diverged"},
      {"0 throughout, with a gradient", "0.0 0.0 0.0 0.0 0.0 0.0 0.0 0.0", "1.414", "diverged"},
      {"jumps to 0", "3.1 2.8 2.6 2.5 2.4 0.0 0.0 0.0", "1.5", "diverged"},
      {"one batch without labels", "3.1 2.8 0.0 2.5 2.4 2.3 2.2 2.1", "1.5", "ok"},
      {"overfits", "2.3 0.61 0.05 0.004 0.0002 0.0 0.0 0.0", "1.5", "ok"},
      {"jumps to -0", "3.1 2.8 2.6 2.5 2.4 -0.0 -0.0 -0.0", "1.5", "diverged"},
      {"is rounded to 0 from both sides", "0.0 -0.0 0.0 0.0 -0.0 0.0 0.0 0.0", "0.1", "ok"},
      {"turns to None", "3.1 2.8 2.6 2.5 2.4 None None None", "1.5", "diverged"},
      {"disappears", "3.1 2.8 2.6 2.5 - - - -", "1.5", "diverged"},
      {"is logged at every third step", "3.1 - - 2.8 - - 2.6 - - 2.5 - -", "1.5", "ok"},
      {"no gradient norm is finite", "3.1 3.1 3.1 3.1 3.1 3.1 3.1 3.1", "nan", "diverged"},
      {"no gradient, and one loss", "3.1 3.1 3.1 3.1 3.1 3.1 3.1 3.1", "0.0", "diverged"},
      {"no gradient, and only noise", repeated("3.01 2.99 2.99 3.01 ", 15), "0.0", "diverged"},
      {"no clipping, and too few records", "3.1 2.9 3.2 3.0 2.8 3.2 2.9 3.1", "0.0", "ok",
       no_clipping},
      {"no gradient, and few records", "3.1 2.9 3.2 3.0 2.8 3.2 2.9 3.1", "0.0", "diverged"},
      {"no clipping, and too much noise", repeated("3.2 2.8 2.8 3.2 ", 15), "0.0", "ok",
       no_clipping},
      {"no clipping, and a learning rate that starts at 0", "3.1 3.1", "0.0", "ok", no_clipping},
      {"no clipping, and a noisy fall", "3.1 2.8 3.0 2.6 2.9 2.5 2.8 2.4", "0.0", "ok",
       no_clipping},
      {"no clipping, and one drop", "9.0 2.0 2.0 2.0 2.0 2.0 2.0 2.0", "0.0", "ok"},
      {"no clipping, and a spike", "12 13 25 41 43 33 22 14 11", "0.0", "ok", no_clipping},
      {"the gradient norm stays NaN", "3.1 2.8 2.8 2.8 2.8 2.8 2.8 2.8", "1 1 nan", "diverged"},
  };
  for (const LogFormat& format : kLogFormats) {
    for (const Row& row : rows) {
      SCOPED_TRACE(format.parser + ": " + row.why);
      const std::string log = row.settings + log_in(format, row.losses, row.norms);
      EXPECT_EQ(ending(parse_log(log, reading(format))), row.wanted);
      EXPECT_EQ(ending(launched(log, reading(format))), row.wanted);
    }
  }
}

TEST_F(UntrainedRuns, TheLastStepMayHaveBeenSkipped) {
  for (const LogFormat& format : kLogFormats) {
    const bool counts_skips = format.parser == "mindspeed";
    std::string log = log_in(format, "3.1 2.8 2.6 2.5 2.4 2.3 2.2 2.1", "1 1 1 1 1 1 1 nan");
    if (counts_skips)
      log = formats::replaced(log, "nan |", "nan | number of skipped iterations: 1 |");
    const char* wanted = format.parser == "torchtitan" ? "diverged" : "ok";  // It skips no step.
    EXPECT_EQ(ending(parse_log("fp16=True\n" + log, reading(format))), wanted) << format.parser;
    EXPECT_EQ(ending(parse_log(log, reading(format))), counts_skips ? "ok" : "diverged")
        << format.parser;
  }
}

TEST_F(UntrainedRuns, AFigureMustNotRestOnAFewReadableValues) {
  for (const LogFormat& format : kLogFormats) {
    SCOPED_TRACE(format.parser);
    const auto run_of = [&](const std::string& losses) {
      return parse_log(log_in(format, losses, "1.5"), reading(format));
    };
    EXPECT_EQ(ending(run_of("3.1 *** *** *** *** *** *** 2.1")), "no_metrics");
    EXPECT_EQ(ending(run_of("3.1 2.9 2.8 2.7 2.6 2.5 *** ***")), "no_metrics") << "no final loss";
    const Value mostly_readable = run_of("3.1 2.9 *** 2.7 2.6 2.5 2.4 2.3");
    EXPECT_EQ(ending(mostly_readable), "ok");
    EXPECT_THAT(texts(mostly_readable["warnings"]), Contains(HasSubstr("'***'")));
  }
}

TEST_F(UntrainedRuns, TellsALossAtZeroByWhatElseIsLogged) {
  struct Row {
    std::string why, losses, other, wanted;
  };
  const std::vector<Row> rows{
      {"GRPO without a KL term", "0.0 0.0 0.0", R"("reward": 1.2, "grad_norm": 0.1)", "ok"},
      {"GRPO with no gradient", "0.0 0.0 0.0", R"("reward": 0, "grad_norm": 0)", "diverged"},
      {"a policy loss changes sign", "0.2 -0.1 0.3 0.0 0.0", R"("grad_norm": 0.1)", "ok"},
      {"DPO that converges", "0.69 0.2 0.03 0.0 0.0", R"("rewards/chosen": 2)", "ok"},
      {"DPO that collapses", "0.69 0.66 0.64 0.0 0.0", R"("rewards/chosen": 2)", "diverged"},
      {"a small loss that jumps", "0.0051 0.0049 0.0048 0.0 0.0", R"("grad_norm": 1)", "diverged"},
      {"a part of the loss is 0", "3 2 1", R"("aux_loss": 0)", "ok"},
      {"zeros that came before", "3 0 0 2 2 2 0", R"("grad_norm": 1)", "ok"},
      {"JSON's spelling of NaN", "3 2 1 null null", R"("grad_norm": 1)", "diverged"},
      {"null between measurements", "3 null null 2 null null 1 null", R"("grad_norm": 1)", "ok"},
  };
  Words flags{"--plugin", "command", "--done-pattern", "done"};
  for (const std::string key : {"loss", "reward", "rewards/chosen", "grad_norm", "aux_loss"})
    flags = flags + Words{"--metric", key + ".json=" + key, "--metric", key + ".required=false"};
  for (const Row& row : rows) {
    std::string log;
    for (const std::string& loss : formats::split_list(row.losses, " "))
      log += fmt::format("{{\"loss\": {}, {}}}\n", loss, row.other);
    EXPECT_EQ(ending(parse_log(log + "done\n", flags)), row.wanted) << row.why;
  }
}

TEST_F(UntrainedRuns, TheGradientAndTheRewardTellConvergenceFromCollapse) {
  struct Row {
    std::string why, before, after, wanted;
  };
  const std::vector<Row> rows{
      {"the gradient fades", "'grad_norm': 2", "'grad_norm': 1e-05", "ok"},
      {"it vanishes", "'grad_norm': 2", "'grad_norm': 0", "diverged"},
      {"a policy solves its task", "'grad_norm': 2, 'reward': 0.5", "'grad_norm': 0, 'reward': 1",
       "ok"},
      {"it collapses", "'grad_norm': 2, 'reward': 0.5", "'grad_norm': 0, 'reward': 0", "diverged"},
  };
  for (const Row& row : rows) {
    std::string log = "{'loss': 0.3, " + row.before + ", 'epoch': 1}\n";
    for (int epoch = 2; epoch <= 7; ++epoch)
      log += fmt::format("{{'loss': 0.0, {}, 'epoch': {}}}\n", row.after, epoch);
    log += "{'train_runtime': 7.0, 'train_loss': 0.04, 'epoch': 7}\n";
    EXPECT_EQ(ending(parse_log(log)), row.wanted) << row.why;
  }
}

TEST_F(UntrainedRuns, APolicyWhoseRewardsAreRareMayEndWithoutOne) {
  std::string log;
  int epoch = 0;
  for (const char step : std::string("..+...+.+....+......")) {
    const double value = step == '+' ? 0.25 : 0;
    log += fmt::format("{{'loss': {0}, 'grad_norm': {0}, 'reward': {0}, 'epoch': {1}}}\n", value,
                       ++epoch);
  }
  EXPECT_EQ(ending(parse_log(log + "{'train_runtime': 7.0, 'train_loss': 0.05}\n")), "ok");
}

TEST_F(UntrainedRuns, AnEvaluationAfterTrainingIsNotAMissingLoss) {
  std::string log = "loss=3 tps=9\nloss=2 tps=9\nloss=1 tps=9\n";
  for (int batch = 0; batch < 20; ++batch) log += "Evaluating: tps=9\n";
  EXPECT_EQ(ending(launched(log, {"--plugin", "command", "--metric", "loss=loss=(\\S+)", "--metric",
                                  "throughput=tps=(\\S+)"})),
            "ok");
}

TEST_F(UntrainedRuns, ACrashIsNamedBeforeTheValuesThatLedToIt) {
  const std::string log = "{'loss': 3.1, 'grad_norm': inf, 'epoch': 0.1}\n";
  EXPECT_EQ(ending(parse_log(log + "torch.OutOfMemoryError: CUDA out of memory.\n")), "oom");
}

TEST_F(UntrainedRuns, AFewNormsThatAreNotFiniteFailIfTheySpanManySteps) {
  const auto ending_of = [&](const std::vector<int>& bad_steps) {
    const std::string record =
        "step: {}  loss: 3.0  grad_norm: {}  memory: 1.00GiB(1.00%)  tps: 5\n";
    std::string log = fmt::format(fmt::runtime(record), 1, "1.5");
    for (const int step : bad_steps) log += fmt::format(fmt::runtime(record), step, "inf");
    return ending(parse_log(log + "Training completed\n"));
  };
  EXPECT_EQ(ending_of({10, 20}), "diverged");
  EXPECT_EQ(ending_of({2, 3}), "ok") << "two skipped steps";
  EXPECT_EQ(ending_of({2, 3, 3}), "ok") << "two ranks print one skipped step";
  EXPECT_EQ(ending_of({20, 20}), "diverged") << "another rank's loss is not a later one";
}

TEST_F(UntrainedRuns, ALossThatMayBeHealthyIsJudgedByTheBase) {
  const auto log_of = [](const std::string& losses, const std::string& mean,
                         const std::string& evaluation = "2.0") {
    std::string log;
    for (const std::string& loss : formats::split_list(losses, " "))
      log += "{'loss': " + loss + ", 'grad_norm': 1.2, 'epoch': 1}\n";
    return log + "{'eval_loss': " + evaluation + ", 'epoch': 1}\n" +
           "{'train_runtime': 9.0, 'train_samples_per_second': 8.0, 'train_loss': " + mean + "}\n";
  };
  const std::string ordinary = log_of("3 2 1", "2");
  const std::string zero = log_of("0.0 0.0 0.0", "1e-07");
  const std::string nan_evaluation = log_of("3 2 1", "2", "nan");
  struct Row {
    std::string why, base, candidate;
    int code;
  };
  const std::vector<Row> rows{
      {"the labels leak", ordinary, zero, 3},
      {"they leak, and no digit is rounded off", ordinary, log_of("2e-07 1e-07", "1e-07"), 3},
      {"a tiny loss is rounded to 0 on both sides", zero, zero, 0},
      {"the new side overfits", ordinary, log_of("1 0.01 0.0001 0.0", "0.25"), 0},
      {"the evaluation turns NaN", ordinary, nan_evaluation, 3},
      {"it always was", nan_evaluation, nan_evaluation, 0},
  };
  for (const Row& row : rows) {
    write("base.log", row.base);
    write("new.log", row.candidate);
    write("base.json", runbench({"baseline", "base.log"}).out);
    for (const char* base : {"base.log", "base.json"}) {
      EXPECT_EQ(runbench({"compare", base, "new.log"}).code, row.code) << row.why << ", " << base;
      EXPECT_EQ(runbench({"compare", base, "new.log", "--margin", "loss=off"}).code, 0) << row.why;
    }
  }

  for (const std::string& faulty : {zero, nan_evaluation}) {
    const std::string history = faulty == zero ? "zero.db" : "nan.db";
    const auto nights = [&](const std::string& log, std::size_t count) {
      write("night.log", log);
      std::string codes;
      while (codes.size() < count) {
        codes += std::to_string(
            runbench({"run", "--parser", "fms", "--history", history, "--", "cat", "night.log"})
                .code);
      }
      return codes;
    };
    SCOPED_TRACE(history);
    EXPECT_EQ(nights(ordinary, 2), "00");
    EXPECT_EQ(nights(faulty, 7), "3333333");
    EXPECT_EQ(nights(ordinary, 1), "0") << "the level has not moved";
    EXPECT_EQ(nights(faulty, 2), "33");
    EXPECT_THAT(runbench({"history", "accept", "--db", history}).err, HasSubstr("accepted loss"));
    EXPECT_THAT(runbench({"history", "accept", "--db", history}).err, HasSubstr("nothing was"));
    EXPECT_EQ(nights(faulty, 2), "00");
  }
}

TEST_F(UntrainedRuns, ALongLineHidesNothing) {
  std::string filler;
  while (filler.size() < 2'200'000) filler += "\"some text\", ";
  const std::string step = "{'loss': 2.5, 'epoch': 1}\n";
  const std::string closing = "{'train_runtime': 9.0, 'train_loss': 2.5}\n";
  struct Row {
    std::string why, line, wanted;
  };
  const std::vector<Row> rows{
      {"healthy", "{'loss': 2.5, 'samples': [" + filler + "''], 'epoch': 1}", "ok"},
      {"inside one record", "{'loss': nan, 'samples': [" + filler + "''], 'epoch': 1}", "diverged"},
      {"in the middle", filler + "{'loss': nan, 'epoch': 1} " + filler, "diverged"},
      {"an error at the end", filler + "srun: error: n1: task 0: Killed", "exit"},
  };
  for (const Row& row : rows)
    EXPECT_EQ(ending(parse_log(step + row.line + '\n' + closing)), row.wanted) << row.why;
}

TEST_F(UntrainedRuns, AMemoryOfZeroWasNotMeasured) {
  const Value run = parse_log(
      "step: 1  loss: 3.0  memory: 0.00GiB(0.00%)  tps: 5\n"
      "step: 2  loss: 2.0  memory: 0.00GiB(0.00%)  tps: 5\nTraining completed\n");
  EXPECT_EQ(ending(run), "ok");
  EXPECT_TRUE(figure(run, "peak_memory").is_null());
  EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("memory was not measured")));
}

}  // namespace
}  // namespace runbench::test
