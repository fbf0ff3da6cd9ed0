// The logs written here are model-written, in the formats of Graphcore's examples and of poprun.
#include <fmt/format.h>

#include "formats/json.hpp"
#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

using GraphcoreLog = Workspace;

std::string logged(const std::string& text, int instance = 0, int second = 0) {
  return fmt::format("[1,{}]<stderr>:2024-02-05 09:00:{:02} INFO     {}\n", instance, second, text);
}

std::string batch(int number, const std::string& rate, int instance = 0,
                  const std::string& loss = "9.5") {
  return logged(fmt::format("batch {}: ['mlm___cls_loss: 8.0 ', 'loss: {} ', 'throughput: {} "
                            "samples/sec', 'learning_rate: 3e-05 ', 'mlm_loss: 8.0 ']",
                            number * 130, loss, rate),
                instance, number * 4);
}

std::string poprun_exit(int code) {
  return fmt::format("09:30:00.125 77 POPRUN [I] mpirun (PID 80) terminated with exit code {}\n",
                     code);
}

std::string bar(int step, const std::string& rate) {
  return fmt::format(
      "\rStep: {} / 9 - total loss: 7.{} - mlm_loss: 6.5:  20%|##  | 2/10 [00:01<00:04, 2.0it/s, "
      "throughput: {} samples/sec]",
      step, step, rate);
}

TEST_F(GraphcoreLog, CountsEachRecordOnce) {
  const std::string start = logged("Total number of instances 1");
  struct Row {
    std::string why, log;
    Words wanted;
  };
  const std::vector<Row> rows{
      {"an instance that lags",
       batch(1, "5") + batch(2, "90") + batch(1, "5", 1) + batch(2, "90", 1),
       {"5", "90"}},
      {"an instance whose first line comes after the other's last",
       start + batch(1, "5") + batch(2, "90") + logged("Total number of instances 2", 1) +
           batch(1, "5", 1),
       {"5", "90"}},
      {"SDK 2.6", logged("Batch 130: throughput: 70.500, nsp_loss: 0.7, mlm_loss: 9.1"), {"70.5"}},
      {"a tag after a progress bar", " 40%|####  | 4/1" + batch(1, "5", 12), {"5"}},
      {"a number that another instance cuts short",
       "[1,0]<stderr>:2024-02-05 09:00:04 INFO     Batch 130: throughput: 12" +
           logged("Batch 130: throughput: 1250.000, nsp_loss: 0.7", 1),
       {"1250"}},
      {"unnumbered records on one line, with an overwritten tag",
       "[1,0]<stdout>:throughput: 5 samples/sec[1,1]<stdout>:throughput: 5 samples/sec\n"
       "[1,0]<stdout>:throughput: 8 samples/sec ,1]<stdout>:throughput: 8 samples/sec\n",
       {"5", "8"}},
      {"no poprun, and steps that start again with each epoch",
       "step 0 of epoch 0, loss: 9.0, throughput: 5.5 samples/sec\n"
       "step 0 of epoch 1, loss: 8.0, throughput: 60.25 samples/sec\n",
       {"5.5", "60.25"}},
      {"a validation pass",
       "Epoch 1 throughput: 5 samples/sec\nValidation throughput: 90 samples/sec\n"
       "Epoch 2 throughput: 6 samples/sec\n",
       {"5", "6"}},
      {"a prefix that only looks like one",
       "[test.py] throughput: 5 samples/sec\n[test.py] throughput: 6 samples/sec\n",
       {"5", "6"}},
      {"a bar that is drawn again",
       bar(0, "5") + bar(0, "5") + bar(1, "5") + bar(1, "80") + bar(2, "80") + bar(2, "90"),
       {"5", "80", "90"}},
      {"an appended launch", start + batch(1, "5") + start + batch(1, "6"), {"6"}},
      {"the same with no announcement", batch(1, "5") + batch(2, "90") + batch(1, "6"), {"6"}},
  };
  for (const Row& row : rows) {
    const Value run = parse_log(row.log);
    EXPECT_EQ(curve(run, "throughput"), row.wanted) << row.why;
    EXPECT_EQ(run["steps"], row.wanted.size()) << row.why;
  }
}

TEST_F(GraphcoreLog, LeavesTheFirstRecordOutOfThroughput) {
  const Value run = parse_log(batch(1, "500") + batch(1, "500", 1) + batch(2, "90") +
                              batch(3, "120", 1, "2.5e-01"));
  EXPECT_EQ(figure(run, "throughput"), 105);
  EXPECT_EQ(figure(run, "loss"), 0.25);
  EXPECT_EQ(figure(run, "step_time"), 4000);
  EXPECT_EQ(figure(parse_log(batch(1, "5")), "throughput"), Value());
}

TEST_F(GraphcoreLog, JoinsTheLinesOfAnEpochsSummary) {
  const Value run = parse_log(
      "[1,0]<stdout>:[INFO] loss: 5.5,\n[1,0]<stdout>:[INFO] throughput: 10.0 samples/sec\n"
      "[1,0]<stdout>:[INFO] loss: 4.5,\n[1,0]<stdout>:[INFO] throughput: 30.0 samples/sec\n");
  EXPECT_THAT(curve(run, "loss"), ElementsAre("5.5", "4.5"));
  EXPECT_EQ(run["steps"], 2);
}

TEST_F(GraphcoreLog, GivesTheLongestCompileTime) {
  const std::map<std::string, double> logs{
      {logged("Compilation Time 61.5 s") + logged("Compilation Time 60.5 s", 1), 61.5},
      {logged("Compilation Time 42.5"), 42.5},
      {"Graph compilation: 100%|####| 100/100 [1:02:03<00:00][1,0]<stderr>:\n", 3723},
      {"Graph compilation: 100%|####| 100/100 [00:50<00:00]\nCompiled/Loaded model in 55.5 secs\n",
       55.5},
  };
  for (const auto& [log, seconds] : logs)
    EXPECT_EQ(figure(parse_log(log + batch(1, "5")), "compile_time"), seconds) << log;
}

TEST_F(GraphcoreLog, TellsHowTheRunEnded) {
  const std::string steps = batch(1, "5") + batch(2, "90");
  const std::string done = steps + poprun_exit(0);
  const std::string no_memory = "[1,2]<stderr>:Out of memory on tile 7: 700000 bytes used\n";
  const auto every_third_of = [](int planned) {
    return fmt::format(
        "[1,0]<stderr>:\tGradient accumulation count: 10\n[1,0]<stderr>:\tNumber of training "
        "steps: {}\n[1,0]<stderr>:\tSteps per execution: 30\n",
        planned);
  };
  struct Row {
    std::string why, log, wanted;
  };
  const std::vector<Row> rows{
      {"poprun's last line", done, "ok"},
      {"its last step", logged("Number of training steps: 2") + steps, "ok"},
      {"killed", logged("Number of training steps: 3") + steps, "incomplete"},
      {"poprun exits with 0 after half of the steps", logged("Number of training steps: 4") + done,
       "incomplete"},
      {"a record that is damaged in mid-run",
       logged("Number of training steps: 4") + steps + batch(4, "90") + poprun_exit(0), "ok"},
      {"a record for every third step", every_third_of(6) + done, "ok"},
      {"the same, with a record to go", every_third_of(9) + done, "incomplete"},
      {"a second try, which is shorter",
       logged("Number of training steps: 9") + done + logged("Total number of instances 1") +
           logged("Number of training steps: 2") + done,
       "ok"},
      {"an example's closing line", steps + "[INFO] Finished training. It took: 0:01:00\n", "ok"},
      {"a NaN on one instance", batch(1, "5") + batch(1, "5", 1, "nan") + poprun_exit(0),
       "diverged"},
      {"tile memory", no_memory + poprun_exit(1), "oom"},
      {"stream buffers", "Error: 'poplar_stream_memory_allocation_error': no room\n", "oom"},
      {"a bare exit code", steps + poprun_exit(137), "exit"},
      {"a host that is down",
       "ssh: connect to host pod2 port 22: No route to host\n" + poprun_exit(255), "exit"},
      {"a mismatch that is only logged",
       logged("Total number of instances 2") +
           logged("Replication factor given to poprun (==8) does not match the config (==16).") +
           logged("Total number of instances 2", 1) + done,
       "usage"},
      {"missing weights", logged("Checkpoint does not contain weights for weight w") + done,
       "usage"},
      {"a second try",
       no_memory + poprun_exit(1) + "09:31:00.000 90 POPRUN [I] Running command: mpirun\n" + done,
       "ok"},
  };
  for (const Row& row : rows) EXPECT_EQ(ending(parse_log(row.log)), row.wanted) << row.why;
}

TEST_F(GraphcoreLog, NamesAnInstancesExceptionRatherThanPoprunsEcho) {
  const Value run = parse_log(batch(1, "5") +
                              "[1,1]<stderr>:Traceback (most recent call last):\n"
                              "[1,1]<stderr>:FileNotFoundError: wikipedia/128\n" +
                              poprun_exit(1));
  EXPECT_EQ(run["failure"]["message"], "FileNotFoundError: wikipedia/128");
}

TEST_F(GraphcoreLog, ThroughputIsGatedAndCompileTimeIsNot) {
  const auto log = [](const std::string& compile_seconds, const std::string& rate) {
    return logged("Compilation Time " + compile_seconds) + logged("Batch 1: throughput: 5.0") +
           logged("Batch 2: throughput: " + rate) + poprun_exit(0);
  };
  write("cached.log", log("30", "100"));
  write("compiled.log", log("900", "100"));
  write("slow.log", log("30", "80"));
  EXPECT_EQ(json_of({"compare", "cached.log", "compiled.log"})["verdict"], "pass");
  EXPECT_EQ(json_of({"compare", "cached.log", "slow.log"}, 1)["verdict"], "regression");
}

TEST_F(GraphcoreLog, OtherMpiOutputIsNotMistakenForIt) {
  write("other.log", "[1,0]<stdout>:batch 3: throughput: 12.5 GB/s\n");
  EXPECT_THAT(refusal({"parse", "other.log"}), HasSubstr("no plugin recognises"));
}

TEST_F(GraphcoreLog, EveryLogOfTheCorpusGivesItsExpectedFigures) {
  if (!fs::exists(corpus_path("graphcore"))) GTEST_SKIP() << "no corpus";
  int logs = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(corpus_path("graphcore"))) {
    if (entry.path().extension() != ".log") continue;
    const Value expected = formats::read_json(entry.path().string() + ".expected.json");
    const Value& metrics = expected["metrics"];
    if (metrics["throughput"].is_null()) continue;  // An MLPerf log.
    SCOPED_TRACE(entry.path());
    ++logs;
    const Value run = parse_log(read(entry.path()));
    EXPECT_EQ(parse_log(read(entry.path()), {"--plugin", "graphcore"}), run);

    EXPECT_EQ(run["steps"], expected["steps"]);
    for (const char* name : {"throughput", "loss", "mlm_loss", "nsp_loss"})
      EXPECT_EQ(curve(run, name), numerals(metrics[name])) << name;
    EXPECT_EQ(figure(run, "throughput"), metrics["mean throughput after first record"].number());
    EXPECT_EQ(figure(run, "compile_time"), metrics["compile seconds"].number());
    EXPECT_EQ(run["facts"]["instances"].text(), metrics["instances"].text());
    EXPECT_EQ(ending(run), metrics["mlm_loss"].list().back() == "nan" ? "diverged" : "incomplete");
  }
  EXPECT_GT(logs, 0);
}

}  // namespace
}  // namespace runbench::test
