// Logs that a healthy and a faulty run can both print, with and without the evidence that tells.
#include <fmt/format.h>

#include <functional>

#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

using Evidence = Workspace;

std::string lines_of(int count, const std::function<std::string(int)>& line) {
  std::string text;
  for (int step = 1; step <= count; ++step) text += line(step) + '\n';
  return text;
}

/// A Trainer whose loss is noise around 2, and which may evaluate after every tenth record.
std::string level_trainer(int records, double norm, const std::function<double(int)>& eval = {}) {
  return lines_of(records,
                  [&](int step) {
                    std::string line =
                        fmt::format("{{'loss': {}, 'grad_norm': {:.1f}, 'epoch': {}}}",
                                    step % 2 == 0 ? 2.01 : 1.99, norm, step / 100.0);
                    if (eval && step % 10 == 0)
                      line += fmt::format("\n{{'eval_loss': {}, 'eval_runtime': 1.0}}", eval(step));
                    return line;
                  }) +
         "{'train_runtime': 10.0, 'train_samples_per_second': 8.0, 'train_loss': 2.0}\n";
}

TEST_F(Evidence, OfEvaluationsDecidesAGradientNormOfZero) {
  const auto falling = [](int step) { return 2 - step / 1e4; };
  const auto constant = [](int) { return 2.0; };
  EXPECT_EQ(ending(parse_log(level_trainer(60, 0, falling))), "ok");
  EXPECT_EQ(ending(parse_log(level_trainer(30, 1, constant))), "ok");
  for (const std::string& frozen : {level_trainer(60, 0), level_trainer(30, 0, constant)}) {
    write("frozen.log", frozen);
    EXPECT_EQ(runbench({"parse", "frozen.log"}).code, 3);
  }
  write("short.log", level_trainer(20, 0));
  const Finished undecided = runbench({"parse", "short.log"});
  EXPECT_EQ(undecided.code, 0);
  EXPECT_THAT(undecided.out, HasSubstr("either nothing"));
}

TEST_F(Evidence, OfTheBaseDecidesAGradientNormOfZero) {
  write("new.log", level_trainer(20, 0));
  for (const auto& [norm, exit_code] : {std::pair(1, 3), std::pair(0, 0)}) {
    write("base.log", level_trainer(20, norm));
    write("base.json", runbench({"baseline", "base.log"}).out);
    for (const char* base : {"base.log", "base.json"})
      EXPECT_EQ(runbench({"compare", base, "new.log"}).code, exit_code) << base << norm;
  }
}

TEST_F(Evidence, OfTheProbeDecidesAGradientNormOfZero) {
  const auto process = [](int rank, const char* had_gradient) {
    return fmt::format(
        "{{\"runbench_probe\": 1, \"rank\": {}}}\n{{\"step\": 1}}\n{{\"step\": 2, \"time\": 5}}\n"
        "{}{{\"end\": true}}\n",
        rank,
        had_gradient != nullptr ? fmt::format("{{\"had_gradient\": {}}}\n", had_gradient) : "");
  };
  const struct {
    const char* why;
    int records;
    std::string probe;
    int exit_code;
  } rows[] = {
      {"a short frozen run", 20, process(0, "false") + process(1, "false"), 3},
      {"one rank holds frozen layers", 20, process(0, "false") + process(1, "true"), 0},
      {"one rank's optimizer does not tell", 20, process(0, "false") + process(1, nullptr), 0},
      {"a long plateau", 60, process(0, "true"), 0},
      {"a long plateau, or a frozen run", 60, process(0, nullptr), 3},
  };
  for (const auto& row : rows) {
    write("log", level_trainer(row.records, 0));
    write("records", row.probe);
    const Finished finished = runbench({"run", "--", "sh", "-c",
                                        "mkdir -p $RUNBENCH_PROBE_DIRECTORY; cat log; cp records "
                                        "$RUNBENCH_PROBE_DIRECTORY/0.jsonl"});
    EXPECT_EQ(finished.code, row.exit_code) << row.why << finished.out << finished.err;
  }
}

TEST_F(Evidence, OfTheCounterTellsAKilledTrainerFromAKilledHelper) {
  const struct {
    const char* why;
    const char* record;
    int steps;
    const char* ending;
    int exit_code;
  } rows[] = {
      {"the last planned step", "step {}/20", 20, "Terminated\n", 0},
      {"the last planned epoch", "epoch 1/1 step {}/20", 20, "Terminated\ndone\n", 0},
      {"a closing line came first", "step {}", 20, "Training finished\nTerminated\n", 0},
      {"more epochs may be planned", "epoch 1 step {}/20", 20, "Terminated\n", 3},
      {"the wrapper goes on", "step {}", 12, "Terminated\ndone\n", 3},
      {"the wrapper goes on before the total", "step {}/20", 12, "Terminated\ndone\n", 3},
  };
  for (const auto& row : rows) {
    write("job.log", lines_of(row.steps, [&](int step) {
                       return fmt::format(fmt::runtime(row.record), step) +
                              " loss 2.5 | 9 tokens/s";
                     }) + row.ending);
    EXPECT_EQ(runbench({"parse", "job.log"}).code, row.exit_code) << row.why;
    EXPECT_EQ(runbench({"run", "--", "cat", "job.log"}).code, row.exit_code) << row.why;
  }
}

TEST_F(Evidence, OfASpeedMustCoverMostOfAGeneralLog) {
  const auto exit_code = [&](const char* blank, const std::function<bool(int)>& has_speed) {
    write("job.log", lines_of(20, [&](int step) {
            return fmt::format("step {}/20 loss 2.5 | {} tokens/s", step,
                               has_speed(step) ? "900" : blank);
          }));
    return runbench({"parse", "job.log"}).code;
  };
  for (const char* blank : {"nan", "N/A"}) {
    EXPECT_EQ(exit_code(blank, [](int step) { return step <= 3; }), 3) << blank;
    EXPECT_EQ(exit_code(blank, [](int step) { return step > 3; }), 0) << blank;
    EXPECT_EQ(exit_code(blank, [](int step) { return step % 10 == 0; }), 0) << blank;
  }
}

}  // namespace
}  // namespace runbench::test
