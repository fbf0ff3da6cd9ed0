#include "support/workspace.hpp"

namespace runbench::test {
namespace {

class CommandPlugin : public Workspace {
 protected:
  Value parsed(const std::string& log, const Words& flags) {
    return parse_log(log, Words{"--plugin", "command"} + flags);
  }

  Value launched(const Words& flags, const std::string& script, int code = 0) {
    return json_of(Words{"run", "--plugin", "command"} + flags + Words{"--", "sh", "-c", script},
                   code)["cases"]
        .list()[0]["runs"]
        .list()[0];
  }
};

TEST_F(CommandPlugin, SummarisesByEachRuleAfterTheWarmUp) {
  const std::string log = "x=1000\nx=8\nnoise\nx=1\nx=2\nx=5\n";
  const std::vector<std::pair<std::string, double>> rows{
      {"median", 3.5}, {"mean", 4}, {"min", 1}, {"max", 8}, {"last", 5}};
  for (const auto& [rule, wanted] : rows) {
    const Value run =
        parsed(log, {"--metric", "x=x=(\\d+)", "--metric", "x.summary=" + rule, "--warmup", "1"});
    EXPECT_EQ(run["metrics"]["x"]["value"], wanted) << rule;
    EXPECT_EQ(run["steps"], 5);
  }
  EXPECT_EQ(parsed(log, {"--metric", "x=x=(\\d+)", "--warmup", "0"})["metrics"]["x"]["value"], 5);
  EXPECT_EQ(parsed(log, {"--metric", "x=x=(\\d+)", "--metric", "x.warmup=4", "--warmup",
                         "1"})["metrics"]["x"]["value"],
            5);
}

TEST_F(CommandPlugin, ReadsNumbersAsPrintedAndSkipsDoubtfulOnes) {
  const std::vector<std::pair<std::string, Value>> rows{{"6,150", 6150},
                                                        {"1.5e3,", 1500},
                                                        {"12.5ms", 12.5},
                                                        {"3GiB", 3},
                                                        {"tensor(2.5,", 2.5},
                                                        {"np.float32(4.0)", 4},
                                                        {"\x1b[1m7\x1b[0m", 7},
                                                        {"1.2k", 1200},
                                                        {"5m", {}},
                                                        {"1,5", {}},
                                                        {"1:30", {}},
                                                        {"N/A", {}}};
  for (const auto& [text, wanted] : rows) {
    const Value run = parsed("x: " + text + '\n', {"--metric", "x=x: (\\S+)"});
    EXPECT_EQ(run["metrics"]["x"]["value"], wanted) << text;
    EXPECT_EQ(
        texts(run["warnings"]).front().starts_with("values of 'x' that are not plain numbers"),
        wanted.is_null())
        << text;
  }
}

TEST_F(CommandPlugin, FindsEachMatchHoweverThePatternStarts) {
  const std::string log = "x=1 ax=2 x=? x=4 X=8 a-y=16 x=32\n";
  const std::vector<std::pair<std::string, Value>> rows{
      {"x=(\\d+)", 9.75},         {"\\bx=(\\d+)", 37.0 / 3}, {"\\Bx=(\\d+)", 2},
      {"^x=(\\d+)", 1},           {"x=(\\d+)$", 32},         {"(?i)x=(\\d+)", 9.4},
      {"(?:\\b-y|X)=(\\d+)", 12}, {"a?x=(\\d+) x=\\?", 2},   {"ax=(\\d+)|a-y", 2}};
  for (const auto& [pattern, mean] : rows) {
    const Value run =
        parsed(log, {"--metric", "x=" + pattern, "--metric", "x.summary=mean", "--warmup", "0"});
    EXPECT_EQ(run["metrics"]["x"]["value"].number(), mean.number()) << pattern;
  }
}

TEST_F(CommandPlugin, ReadsJsonLines) {
  const std::string log = R"({"step": 10, "train": {"loss": 3}, "tokens/s": 100}
INFO {worker} {"step": 30, "train": {"loss": 1}, "tokens/s": "300"}
{"step": 20, "train": {"loss": 2}, "tokens/s": null}
{"step": 40, "extra": {"tokens/s": 9}, "tok
)";
  const Value run =
      parsed(log, {"--metric", "loss.json=train.loss", "--metric", "loss.summary=last", "--metric",
                   "throughput.json=tokens/s", "--step-pattern", "\"step\": (\\d+)"});
  EXPECT_EQ(run["metrics"]["loss"]["value"], 1);
  EXPECT_EQ(run["metrics"]["throughput"]["value"], 200);
  EXPECT_EQ(run["metrics"]["throughput"]["better"], "higher");
  EXPECT_EQ(run["steps"], 3);
  EXPECT_EQ(parsed("{\"loss\": NaN}\n", {"--metric", "loss.json=loss"})["failure"]["kind"],
            "diverged");
}

TEST_F(CommandPlugin, AChangingUnitOrAWrappedNanFailsTheRun) {
  EXPECT_THAT(parsed("t=900ms\nt=2GB\n", {"--metric", "t=t=(\\S+)"})["failure"]["message"].text(),
              HasSubstr("two units, 'ms' and 'GB'"));
  EXPECT_EQ(parsed("l=2\nl=tensor(nan)\n", {"--metric", "loss=l=(\\S+)"})["failure"]["kind"],
            "diverged");
  EXPECT_EQ(parsed("l=nan\n", {"--metric", "train_loss=l=(\\S+)"})["failure"]["kind"], "diverged");
}

TEST_F(CommandPlugin, KeepsAMetricInOneUnit) {
  struct Row {
    std::string why, log, pattern, declared_unit;
    double mean;
    std::string unit;
  };
  const std::vector<Row> rows{
      {"the first unit printed", "x=900ms\nx=1.1s\n", "x=(\\S+)", "", 1000, "ms"},
      {"the declared unit", "x=512MiB\nx=1.5GiB\n", "x=(\\S+)", "GiB", 1, "GiB"},
      {"a unit after the group", "x=900 ms\nx=1.1 s\n", "x=([\\d.]+)", "", 1000, "ms"},
      {"a multiplier after the group", "x=800\nx=1.2k\n", "x=([\\d.]+)", "", 1000, ""},
      {"an exponent after the group", "x=2.5e-1\n", "x=([\\d.]+)", "", 0.25, ""},
      {"the pattern asks for thousands", "x=1.5k\n", "x=([\\d.]+)k", "", 1.5, ""},
      {"another rank's line follows", "x=4x=6\n", "x=(\\d+)", "", 5, ""},
      {"tqdm inverts a slow rate", "1/9 [00:01<00:09, 1.50it/s]\r2/9 [00:03<00:09, 2.00s/it]\n",
       "([\\d.]+)it/s", "", 1, ""},
  };
  for (const Row& row : rows) {
    Words flags{"--metric", "x=" + row.pattern, "--metric", "x.summary=mean", "--warmup", "0"};
    if (!row.declared_unit.empty())
      flags = flags + Words{"--metric", "x.unit=" + row.declared_unit};
    const Value figure = parsed(row.log, flags)["metrics"]["x"];
    EXPECT_EQ(figure["value"], row.mean) << row.why;
    EXPECT_EQ(figure["unit"].is_null() ? "" : figure["unit"].text(), row.unit) << row.why;
  }
}

TEST_F(CommandPlugin, ARepaintedBarIsOneStep) {
  std::string log;
  for (const char* drawing :
       {"1/3 9", "1/3 9", "1/3 9", "2/3 8", "3/3 7", "1/3 6", "3/3 6", "3/3 5"}) {
    const std::string text = drawing;
    log += "\r50%|#  | " + text.substr(0, 3) + " [00:01<00:01, 4.00it/s, x=" + text.back() + ']';
  }
  const auto run_by = [&](const std::string& rule) {
    return parsed(log + '\n',
                  {"--metric", "x=x=(\\d)", "--metric", "x.summary=" + rule, "--warmup", "0"});
  };
  EXPECT_EQ(run_by("last")["steps"], 5);
  EXPECT_EQ(run_by("last")["metrics"]["x"]["value"], 5);
  EXPECT_EQ(run_by("median")["metrics"]["x"]["value"], 6.5);
}

TEST_F(CommandPlugin, FailsAFigureThatRestsOnFewValues) {
  const auto status = [&](const std::string& values) {
    return runbench({"run", "--plugin", "command", "--metric", "throughput=tps: (\\S+)", "--", "sh",
                     "-c", "for v in " + values + "; do echo tps: $v; done"})
        .code;
  };
  EXPECT_EQ(status("310 820 1,2 1,3 1,2"), 3);
  EXPECT_EQ(status("N/A N/A N/A N/A 310"), 3);
  EXPECT_EQ(status("N/A 310 320 1,2 310"), 0);
}

TEST_F(CommandPlugin, SeesANanThatThePatternDoesNotMatch) {
  const std::vector<std::pair<std::string, Value>> rows{
      {"loss: nan\n", "diverged"},
      {"loss: -inf lr: 1\n", "diverged"},
      {"loss: None\nloss: None\n", "diverged"},
      {"loss: inference follows\n", {}},
      {"loss: see below; scale: inf\n", {}},
  };
  for (const auto& [end, kind] : rows) {
    const Value run = parsed("loss: 2.5\n" + end, {"--metric", "loss=loss: (\\d+\\.\\d+)"});
    EXPECT_EQ(run["failure"]["kind"], kind) << end;
  }
}

TEST_F(CommandPlugin, WindowsInfinityIsNotOne) {
  const Value run = parsed("x=5\nx=1.#INF\n", {"--metric", "x=x=(\\S+)"});
  EXPECT_EQ(run["metrics"]["x"]["value"], 5);
  EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("1.#INF")));
}

TEST_F(CommandPlugin, NoticesARunThatWasAppendedOrResumed) {
  const auto warnings = [&](const std::string& log) {
    return texts(parse_log(log, {"--plugin", "command", "--metric", "x=x(\\d)", "--step-pattern",
                                 "s(\\d)", "--done-pattern", "done"})["warnings"]);
  };
  EXPECT_THAT(warnings("s1 x1\ns2 x2\ndone\ns1 x3\n"), Contains(HasSubstr("started again")));
  EXPECT_THAT(warnings("s1 x1\ns2 x2\ns1 x3\ndone\n"), IsEmpty());
  EXPECT_THAT(warnings("s1 x1\ns3 x2\ns2 x3\ndone\n"), Contains(HasSubstr("the steps go back")));
}

TEST_F(CommandPlugin, StepsThatRestartEachEpochKeepCounting) {
  const Value run =
      parsed("s1 x9\ns2 x8\ns3 x7\ns1 x6\ns2 x5\n",
             {"--metric", "x=x(\\d)", "--metric", "x.summary=last", "--step-pattern", "s(\\d)"});
  EXPECT_EQ(run["metrics"]["x"]["value"], 5);
  EXPECT_EQ(run["steps"], 5);
}

TEST_F(CommandPlugin, TellsAnErrorAtTheEndOfAnEpochFromACrashAndARestart) {
  const auto steps = [](const std::string& before, const std::string& after = "", int last = 3) {
    std::string text;
    for (int step = 1; step <= last; ++step)
      text += before + "step " + std::to_string(step) + after + " x=5\n";
    return text;
  };
  const std::string error =
      "Traceback (most recent call last):\n  File \"t.py\", line 9, in <module>\n"
      "    upload()\nConnectionError: refused\n";
  const std::string start = "12:00:01 loading the data\n";
  const std::string again = "12:07:45 loading the data\n";
  struct Row {
    std::string why, log;
    bool fails;
  };
  const std::vector<Row> rows{
      {"the epoch rises", start + steps("epoch 1 ") + error + steps("epoch 2 "), false},
      {"it has a line of its own",
       "Epoch [1/2]\n" + steps("") + error + "Epoch [2/2]\n" + steps(""), false},
      {"the count reached its total", start + steps("", "/3") + error + steps("", "/3"), false},
      {"a bar was finished",
       steps("", "", 2) + "100%|###| 3/3 [00:03<00:00, 1.00it/s] step 3 x=5\n" + error + steps(""),
       false},
      {"the epoch stays", steps("epoch 1 ", "/3") + error + steps("epoch 1 ", "/3"), true},
      {"the count stopped short", steps("", "/3", 2) + error + steps("", "/3"), true},
      {"the job starts up again", start + steps("", "/3") + error + again + steps("", "/3"), true},
      {"and resumes at the next epoch",
       start + steps("epoch 1 ") + error + again + steps("epoch 2 "), true},
      {"nothing shows a new epoch", start + steps("") + error + steps(""), true},
  };
  for (const Row& row : rows) {
    const Value run = parsed(row.log, {"--metric", "x=x=(\\d)", "--step-pattern", "step (\\d)"});
    EXPECT_EQ(run["status"] == "failed", row.fails) << row.why;
    EXPECT_EQ(parsed(row.log, {"--metric", "x=x=(\\d)"})["status"] == "failed", row.fails)
        << row.why << ", with no step pattern";
  }
}

TEST_F(CommandPlugin, SeesARestartWithNoStepPattern) {
  const auto fails = [&](const std::string& name, const std::string& before,
                         const std::string& after) {
    const auto lines = [&](const std::string& numbers) {
      std::string text;
      for (const char number : numbers) text += name + number + " x=5\n";
      return text;
    };
    const std::string error =
        "Traceback (most recent call last):\n  File \"t.py\", line 9, in <module>\nOSError\n";
    return parsed(lines(before) + error + lines(after), {"--metric", "x=x=(\\d)"})["status"] ==
           "failed";
  };
  EXPECT_TRUE(fails("iter=", "1234", "12345"));
  EXPECT_TRUE(fails("Step: ", "123456", "3456")) << "from a checkpoint";
  EXPECT_TRUE(fails("Epoch ", "123", "1234"));
  EXPECT_FALSE(fails("step ", "1234", "567")) << "training goes on";
  EXPECT_FALSE(fails("step ", "112234", "345566")) << "a rank lags";
  EXPECT_FALSE(fails("step ", "1231234", "567")) << "the count went back before the error";
}

TEST_F(CommandPlugin, ALossOfZeroIsHealthyBesideAReward) {
  const auto status = [&](const std::string& rest) {
    const std::string line = "loss: 0.0 " + rest + '\n';
    return parsed(line + line + line + "end\n",
                  {"--metric", "loss=loss: (\\S+)", "--done-pattern", "end"})["status"];
  };
  EXPECT_EQ(status("reward: 0.35"), "ok");
  EXPECT_EQ(status("lr: 0.35"), "failed");
  EXPECT_EQ(status("rewards/chosen: 0.35"), "failed") << "DPO has an ordinary loss";
}

TEST_F(CommandPlugin, AClosingPatternAloneCompletesTheLogOfAnyTrainer) {
  write("own.log", "step 1 loss 3.5\nstep 2 loss 2.5\nstep 3 loss 1.5\nsaved it\n");
  EXPECT_EQ(runbench({"parse", "own.log", "--done-pattern", "saved it"}).code, 0);
  EXPECT_EQ(runbench({"parse", "own.log", "--done-pattern", "absent"}).code, 3);
  EXPECT_THAT(runbench({"parse", "own.log"}).out, HasSubstr("--done-pattern"));
}

TEST_F(CommandPlugin, ABarThatIsClearedBeforeItsEndMayBeFollowedByTheNextEpoch) {
  const auto bar = [](const std::string& epoch) {
    return "Epoch " + epoch + ":  25%|#   | 1/4 [00:01<00:03, 1.00it/s, x=5]\rEpoch " + epoch +
           ":  75%|### | 3/4 [00:03<00:01, 1.00it/s, x=5]\n";
  };
  const std::string error =
      "Traceback (most recent call last):\n  File \"t.py\", line 9, in save\nOSError: busy\n";
  const Words flags{"--metric", "x=x=(\\d)"};
  EXPECT_NE(parsed(bar("1") + error + bar("2"), flags)["status"], "failed");
  EXPECT_EQ(parsed(bar("1") + error + bar("1"), flags)["status"], "failed");
}

TEST_F(CommandPlugin, BorrowsAParserBesideItsOwnPatterns) {
  const Value run = launched({"--parser", "torchtitan", "--warmup", "2", "--metric",
                              "load=loaded in (\\d+)", "--metric", "load.warmup=0"},
                             "echo loaded in 12; for s in 1 2 3; do echo step: $s loss: 2 memory: "
                             "$((9 - s))GiB tps: ${s}00; done");
  EXPECT_EQ(run["metrics"]["throughput"]["value"], 300);
  EXPECT_EQ(run["metrics"]["peak_memory"]["value"], 8);
  EXPECT_EQ(run["metrics"]["load"]["value"], 12);
  EXPECT_EQ(launched({"--parser", "torchtitan"}, "true", 3)["failure"]["kind"], "no_metrics");
}

TEST_F(CommandPlugin, ALaterStageDoesNotHideAFailedOne) {
  write("stage",
        "#!/bin/sh\necho Starting job: x\nfor s in 1 2; do echo step: $s loss: $1 tps: 5; done\n");
  EXPECT_EQ(launched({"--parser", "torchtitan"}, "./stage 2; ./stage 2")["status"], "ok");
  EXPECT_EQ(launched({"--parser", "torchtitan"}, "./stage nan; ./stage 2", 3)["failure"]["kind"],
            "diverged");
  EXPECT_EQ(launched({"--parser", "torchtitan"}, "./stage 2; echo CUDA out of memory; ./stage 2",
                     3)["failure"]["line"],
            4);
}

TEST_F(CommandPlugin, FindsTheWarmUpByItself) {
  const auto mean = [&](const Words& flags) {
    const Words metric{"--metric", "x=x=(\\d+)", "--metric", "x.summary=mean"};
    return parsed("x=10\nx=70\nx=100\nx=100\nx=100\nx=100\n",
                  metric + flags)["metrics"]["x"]["value"];
  };
  EXPECT_EQ(mean({}), 100);
  EXPECT_EQ(mean({"--warmup", "0"}), 80);
  EXPECT_EQ(mean({"--warmup", "0", "--metric", "x.warmup=auto"}), 100);
}

TEST_F(CommandPlugin, ABorrowedParserKeepsItsOwnWarmUpUnlessAsked) {
  std::string log;
  int step = 0;
  for (const char* rate : {"1", "2", "3", "4", "100", "101", "102", "103", "104"})
    log += "step: " + std::to_string(++step) + "  loss: 1.0  memory: 1.00GiB(1.00%)  tps: " + rate +
           "  mfu: 1.00%\n";
  const auto throughput = [&](const Words& flags) {
    return parsed(log, Words{"--parser", "torchtitan"} + flags)["metrics"]["throughput"]["value"];
  };
  EXPECT_EQ(throughput({}), 100.5);
  EXPECT_EQ(throughput({"--warmup", "auto"}), 102);
}

TEST_F(CommandPlugin, NeedsEveryDeclaredMetricPastTheWarmUp) {
  EXPECT_THAT(launched({"--metric", "a=a(\\d)", "--metric", "b=b(\\d)"}, "printf a1",
                       3)["failure"]["message"]
                  .text(),
              ::testing::EndsWith("but the log has no value for 'b'"));
  EXPECT_THAT(
      launched({"--metric", "a=a(\\d)", "--warmup", "1"}, "echo a1", 3)["failure"]["message"]
          .text(),
      HasSubstr("only warm-up values"));
}

TEST_F(CommandPlugin, ReadsFilesThatTheJobWrites) {
  const Value run = launched({"--metric", "a.json=a", "--log-files", "result.json"},
                             R"(echo '{"a": 4}' > {run_dir}/result.json)");
  EXPECT_EQ(run["metrics"]["a"]["value"], 4);
  EXPECT_EQ(launched({"--metric", "a=a(\\d)", "--log-files", "f"},
                     "echo a1 > {run_dir}/f; echo CUDA out of memory", 3)["failure"]["kind"],
            "oom");
}

TEST_F(CommandPlugin, AClosingLineTellsAWholeRunFromAShortOne) {
  const Words flags{"--metric", "a=a(\\d)", "--done-pattern", "^done$"};
  EXPECT_EQ(launched(flags, "echo a1; echo done")["status"], "ok");
  EXPECT_EQ(launched(flags, "echo a1", 3)["status"], "incomplete");
}

}  // namespace
}  // namespace runbench::test
