// Logs that a healthy and a faulty run can both print, with and without the evidence that tells.
#include <fmt/format.h>

#include <functional>

#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

using Evidence = Workspace;

constexpr const char* kCopyLogAndRecords =
    "mkdir -p $RUNBENCH_PROBE_DIRECTORY; cat log; cp records $RUNBENCH_PROBE_DIRECTORY/0.jsonl";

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
}

TEST_F(Evidence, MustExplainAShortRunWhoseGradientNormIsZero) {
  const auto log = [](const std::vector<double>& losses, const char* norm) {
    return lines_of(static_cast<int>(losses.size()), [&](int step) {
      return fmt::format("step {}/{} loss {} grad_norm {} | 9 tokens/s", step, losses.size(),
                         losses[step - 1], norm);
    });
  };
  const std::vector<double> level{2.1, 1.9, 2.2, 2.0, 1.9, 2.1};
  const std::vector<double> policy{0.1, -0.2, 0.1, 0.3, -0.1};
  const std::vector<double> small{0.011, 0.009, 0.012, 0.01, 0.009, 0.011};
  const struct {
    const char* why;
    std::string log;
    const char* ending;
  } rows[] = {
      {"a frozen model", log(level, "0.0"), "diverged"},
      {"a plateau", log(level, "0.4"), "ok"},
      {"the loss falls on a line", log({6, 5.1, 5.2, 3, 2.1, 1}, "0.0"), "ok"},
      {"the loss falls at every step", log({10, 3, 2.5, 2.4, 2.3}, "0.0"), "ok"},
      {"clipping is off", "clip_grad ........ 0.0\n" + log(level, "0.000"), "ok"},
      {"clipping is on", "max_grad_norm=0.5\n" + log(level, "0.000"), "diverged"},
      {"a small norm is rounded", log(small, "0.00"), "ok"},
      {"a small loss has an exact 0", log(small, "0.0"), "diverged"},
      {"the loss is too large for a rounded norm", log(level, "0.00"), "diverged"},
      {"a frozen policy", log(policy, "0.0"), "diverged"},
      {"a policy with gradients", log(policy, "0.3"), "ok"},
      {"a policy without clipping", "max_grad_norm=0\n" + log(policy, "0.0"), "ok"},
  };
  for (const auto& row : rows) EXPECT_EQ(ending(parse_log(row.log)), row.ending) << row.why;

  write("job.log", log(level, "0.0"));
  const Words job{"run", "--", "sh", "-c", "cat job.log", "sh"};
  EXPECT_EQ(runbench(job + Words{"--max_grad_norm", "0"}).code, 0);
  const Finished frozen = runbench(job + Words{"--max_grad_norm", "1"});
  EXPECT_EQ(frozen.code, 3);
  EXPECT_THAT(frozen.out, HasSubstr("the gradient norm is always 0"));
}

/// Each letter is a record: `.` has an ordinary gradient norm, and `n` has NaN.
std::string with_norms(std::string_view norms) {
  return lines_of(static_cast<int>(norms.size()), [&](int step) {
    return fmt::format("step {}/{} loss 2.5 grad_norm {} | 9 tokens/s", step, norms.size(),
                       norms[step - 1] == 'n' ? "nan" : "1.5");
  });
}

TEST_F(Evidence, OfALossScalerOrAnIntactModelExcusesALastNanNorm) {
  const std::string last = with_norms(".....n");
  const struct {
    const char* why;
    std::string log;
    const char* ending;
  } rows[] = {
      {"nothing explains it", last, "diverged"},
      {"an earlier one recovered", with_norms("..n..n"), "ok"},
      {"a later loss is finite", with_norms("....nn"), "ok"},
      {"the model still evaluates", last + "step 6 val_loss 2.6\n", "ok"},
      {"the evaluation is NaN too", last + "step 6 val_loss nan\n", "diverged"},
      {"the settings have fp16", "Namespace(bf16=False, fp16=True)\n" + last, "ok"},
      {"the settings have bf16", "bf16=True, fp16=False, fp16_opt_level=O1\n" + last, "diverged"},
      {"the precision is bf16", "precision: bf16-mixed\n" + last, "diverged"},
      {"the log has a loss scale", "loss scale: 32768.0\n" + last, "ok"},
      {"a scale of 1 is none", "loss scale: 1.0, initial_loss_scale: 65536\n" + last, "diverged"},
  };
  for (const auto& row : rows) EXPECT_EQ(ending(parse_log(row.log)), row.ending) << row.why;

  write("job.log", last);
  const Words job{"run", "--", "sh", "-c", "cat job.log", "sh"};
  EXPECT_EQ(runbench(job + Words{"--fp16"}).code, 0);
  EXPECT_EQ(runbench(job + Words{"--fp16", "False"}).code, 3);
  write("records",
        "{\"runbench_probe\": 1, \"rank\": 0}\n{\"counted_steps\": 6}\n{\"end\": true}\n");
  EXPECT_EQ(runbench({"run", "--", "sh", "-c",
                      "mkdir -p $RUNBENCH_PROBE_DIRECTORY; cat job.log; cp records "
                      "$RUNBENCH_PROBE_DIRECTORY/0.jsonl"})
                .code,
            0);
}

TEST_F(Evidence, MustShowThatAnEndBeforeTheTotalWasMeant) {
  const Words wrapped{"--", "sh", "-c", "cat job.log; true"};
  const struct {
    const char* why;
    const char* record;
    int steps;
    const char* ending;
    Words job;
    int exit_code;
  } rows[] = {
      {"a wrapper hides the trainer's code", "step {}/100", 60, "", wrapped, 3},
      {"only a few steps are missing", "step {}/100", 95, "", wrapped, 3},
      {"epochs are missing", "epoch 2/9 step {}/20", 20, "", wrapped, 3},
      {"the wrapper prints its own word", "step {}/100", 60, "done\n", wrapped, 3},
      {"patience is only counted", "step {}/100", 60, "EarlyStopping counter: 2 of 5\n", wrapped,
       3},
      {"it reached its total", "step {}/100", 100, "", wrapped, 0},
      {"its count may start at 0", "step {}/100", 99, "", wrapped, 0},
      {"it says that it stops", "step {}/100", 60, "No progress, stopping early\n", wrapped, 0},
      {"it prints a summary", "step {}/100", 60, "Final accuracy 0.93\n", wrapped, 0},
      {"the trainer itself exited with 0", "step {}/100", 60, "", {"--", "cat", "job.log"}, 0},
      {"it was capped", "step {}/100", 60, "", Words{"--max-steps", "50"} + wrapped, 0},
  };
  for (const auto& row : rows) {
    write("job.log", lines_of(row.steps, [&](int step) {
                       return fmt::format(fmt::runtime(row.record), step) +
                              " loss 2.5 | 9 tokens/s";
                     }) + row.ending);
    for (const Words& flags : {Words{"run"}, Words{"run", "--metric", "loss=loss (\\S+)"}}) {
      const Finished finished = runbench(flags + row.job);
      EXPECT_EQ(finished.code, row.exit_code) << row.why << finished.out << finished.err;
      EXPECT_EQ(finished.out.find("exited with 0 after") != std::string::npos, row.exit_code == 3)
          << row.why;
    }
  }
}

TEST_F(Evidence, OfTheHookShowsAKillBehindAPipe) {
  write("train.py", R"(import os, sys
for step in range(1, 31):
    print("step", step, "loss", 3 / step, flush=True)
exec(sys.argv[1])
)");
  const struct {
    const char* why;
    const char* script;
    int exit_code;
  } rows[] = {
      {"a kill", "python3 train.py 'os.kill(os.getpid(), 9)' | tee log", 3},
      {"a crash", "python3 train.py 'os.abort()' | tee log; echo Training finished", 3},
      {"a normal end", "python3 train.py pass | tee log", 0},
      {"an end without clean-up", "python3 train.py 'os._exit(0)' | tee log", 0},
      {"another program takes its place", R"(python3 train.py 'os.execlp("true", "true")' | cat)",
       0},
      {"a forked worker is killed",
       "python3 train.py 'os.wait() if os.fork() else os.kill(os.getpid(), 9)' | tee log", 0},
      {"a helper in the background is killed",
       "python3 -c 'import os; os.kill(os.getpid(), 9)' | cat & wait; python3 train.py pass", 0},
  };
  for (const auto& row : rows) {
    const Finished finished = runbench({"run", "--", "bash", "-c", row.script});
    EXPECT_EQ(finished.code, row.exit_code) << row.why << finished.out << finished.err;
  }
  EXPECT_EQ(runbench({"run", "--max-steps=9", "--", "bash", "-c",
                      "python3 train.py 'import time; time.sleep(60)' | tee log"})
                .code,
            0);
}

TEST_F(Evidence, OfAClosedBarExcusesTheWorkersOfAPythonTrainer) {
  write("train.py", R"py(import os, sys
os.system("true")
for step in range(41):
    print(f"\r{step}%|#  | {step}/100 [00:01<00:01, 30.0it/s, loss=2.5]", end="", flush=True)
if sys.argv[1] == "killed":
    os.kill(os.getpid(), 9)
print("\nsaved the model")
)py");
  write("wrapper.py", R"py(import subprocess, sys
subprocess.run([sys.executable, "train.py", "killed"])
print("next stage")
)py");
  const Words run{"run", "--metric", "loss=loss=([0-9.]+)", "--"};
  EXPECT_EQ(runbench(run + Words{test_python(), "train.py", "healthy"}).code, 0);
  const Finished wrapped = runbench(run + Words{test_python(), "wrapper.py"});
  EXPECT_EQ(wrapped.code, 3);
  EXPECT_THAT(wrapped.out, HasSubstr("after 40 of 100 steps"));
}

TEST_F(Evidence, ThatWouldExcuseAQuotedTracebackIsNamed) {
  write("job.log", with_norms("......") +
                       "Training finished\nTraceback (most recent call last):\n"
                       "  File \"t.py\", line 9, in <module>\nValueError: bad\n");
  const Finished parsed = runbench({"parse", "job.log"});
  EXPECT_EQ(parsed.code, 3);
  EXPECT_THAT(parsed.out, HasSubstr("generated"));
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
      {"one rank's optimizer does not tell", 20, process(0, "false") + process(1, nullptr), 3},
      {"a long plateau", 60, process(0, "true"), 0},
      {"a long plateau, or a frozen run", 60, process(0, nullptr), 3},
  };
  for (const auto& row : rows) {
    write("log", level_trainer(row.records, 0));
    write("records", row.probe);
    const Finished finished = runbench({"run", "--", "sh", "-c", kCopyLogAndRecords});
    EXPECT_EQ(finished.code, row.exit_code) << row.why << finished.out << finished.err;
  }
}

TEST_F(Evidence, OfTheProbeFailsARunWithoutUpdatesUnlessItsLossFalls) {
  const auto losses = [](double fall) {
    return lines_of(20, [&](int step) {
      return fmt::format("step {}/20 loss {}", step, 3 - fall * step + step % 2 * 0.01);
    });
  };
  const std::string header = "{\"runbench_probe\": 1, \"rank\": 0}\n";
  const std::string steps = header + "{\"step\": 1}\n{\"step\": 2, \"time\": 5}\n";
  const std::string end = "{\"end\": true}\n";
  const std::string no_gradient = steps + "{\"no_update\": \"no_gradient\"}\n" + end;
  const std::string no_step = header + "{\"no_update\": \"no_step\"}\n{\"no_optimizer\": true}\n";
  const struct {
    const char* why;
    std::string log, probe;
    int exit_code;
  } rows[] = {
      {"no backward pass", losses(0), no_gradient, 3},
      {"no backward pass in a silent script", "", no_gradient, 3},
      {"no step", losses(0), no_step, 3},
      {"a plateau", losses(0), steps + end, 0},
      {"another process has gradients", losses(0), no_gradient + steps + end, 0},
      {"the script updates its own weights", losses(0.1), no_step, 0},
      {"an optimizer that only drives a schedule", losses(0.1), no_gradient, 0},
      {"a benchmark of the backward pass", "", no_step, 0},
  };
  for (const auto& row : rows) {
    write("log", row.log);
    write("records", row.probe);
    const Finished finished = runbench({"run", "--", "sh", "-c", kCopyLogAndRecords});
    EXPECT_EQ(finished.code, row.exit_code) << row.why << finished.out << finished.err;
  }
}

TEST_F(Evidence, OfSkippedBatchesFailsARunThatNeverRecovers) {
  const auto steps = [](int count) {
    return lines_of(count, [](int step) {
      return fmt::format("step {} loss {} | 9 tokens/s", step, 1 + 9.0 / step);
    });
  };
  const auto skips = [](int count, const char* text) {
    return lines_of(count, [&](int skip) { return fmt::format(fmt::runtime(text), 20 + skip); });
  };
  const auto loop = [](const char* record, int interval, const std::function<bool(int)>& is_bad) {
    return lines_of(400, [&](int step) {
      return (is_bad(step) ? "out of memory, skipping batch\n" : "") +
             (step % interval == 1 % interval ? fmt::format(fmt::runtime(record), step) : "");
    });
  };
  const char* const bar = " 50%|#####     | {}/400 [00:10<00:10, 20.0it/s, loss=1.5]";
  const auto sometimes = [](int step) { return step % 4 == 0; };
  const auto later = [](int step) { return step > 100; };
  const char* const nan = "batch {}: non-finite loss, skipping";
  const struct {
    const char* why;
    std::string log;
    int exit_code;
  } rows[] = {
      {"every later batch", steps(20) + skips(30, nan), 3},
      {"every batch", skips(30, nan), 3},
      {"a lack of memory", steps(20) + skips(30, "WARNING: ran out of memory, skipping batch"), 3},
      {"a bar that goes on", loop(bar, 1, later), 3},
      {"a bar with occasional skips", loop(bar, 1, sometimes), 0},
      {"occasional skips between rare records",
       loop("step {} loss 1.5 | 9 tokens/s", 100, sometimes), 0},
      {"a finite validation loss follows", steps(20) + skips(30, nan) + "val_loss 0.7\n", 0},
      {"a recovery", skips(30, nan) + steps(20), 0},
      {"a few last batches", steps(20) + skips(3, nan), 0},
      {"a small share of a long run", steps(400) + skips(30, nan), 0},
      {"one batch on many ranks", steps(20) + skips(30, "step 21: NaN loss, skipping"), 0},
      {"an evaluation", steps(20) + skips(30, "eval batch {}: NaN loss, skipping"), 0},
      {"rows of a table", skips(30, "skipping row {}, which has NaN"), 0},
  };
  for (const auto& row : rows) {
    write("log", row.log + "Training finished\n");
    const Finished finished = runbench({"run", "--", "cat", "log"});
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
    EXPECT_EQ(runbench({"run", "--metric", "loss=loss (\\S+)", "--", "cat", "job.log"}).code,
              row.exit_code)
        << row.why;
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
