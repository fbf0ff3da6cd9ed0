// The result directories of upstream's benchmark.py.
#include "plugins/fms_checkout.hpp"

namespace runbench::test {
namespace {

class FmsExperiments : public FmsCheckout {
 protected:
  struct Files {
    std::string out, err;
    std::optional<std::string> results = "";  ///< More members of results.json, if it exists.
  };

  void write_experiment(const Files& files) {
    fs::remove(path("old/exp_0/results.json"));
    write("old/script.json", R"({"acceleration_framework_config_keypairs": ["fused", "/f.yaml"]})");
    write("old/exp_0/stdout", files.out);
    write("old/exp_0/stderr", files.err);
    if (files.results)
      write("old/exp_0/results.json",
            R"({"model_name_or_path": "m", "num_gpus": 2)" + *files.results + "}");
  }

  Value case_of(const Files& files) {
    write_experiment(files);
    return runbench({"parse", "--format=json", "old"}).json()["cases"].list().at(0);
  }

  static std::string traceback(const std::string& function, const std::string& exception) {
    return "Traceback (most recent call last):\n  File \"x.py\", line 1, in " + function + "\n" +
           exception + "\n";
  }

  const std::string step = "{'loss': 2.5, 'grad_norm': 1.0, 'epoch': 0.5}\n";
  const std::string closing = "{'train_runtime': 8.0, 'train_loss': 2.75, 'epoch': 1.0}\n";
  const std::string logged = "\r 0%|Rank-0 [ERROR]:sft_trainer.py:main: ";
};

TEST_F(FmsExperiments, AreJudgedByTheirLogs) {
  struct Row {
    std::string why;
    Files files;
    std::string status;
    Value kind;
  };
  const std::string zero = "{'loss': 0.0, 'grad_norm': 1.0, 'epoch': 1.0}\n";
  const Row rows[] = {
      {"it finished", {step + closing}, "ok"},
      {"an exception at exit is ignored",
       {closing, "Exception ignored in: <f>\n" + traceback("f", "TypeError: late")},
       "ok"},
      {"a helper process crashed", {closing, traceback("<module>", "OSError: busy")}, "ok"},
      {"only results.json is left",
       {"", "", R"(, "train_loss": "1.5", "train_runtime": "3")"},
       "ok"},
      {"it was a dry run", {"", "", R"(, "dry_run": true)"}, "pending"},
      {"the benchmark was killed", {step, "", std::nullopt}, "incomplete"},
      {"the benchmark was killed before a step", {"", "", std::nullopt}, "incomplete"},
      {"the trainer was killed", {step}, "failed", "no_metrics"},
      {"nothing was trained", {step + zero + zero + closing}, "failed", "diverged"},
      {"the model could not be saved",
       {closing, logged + traceback("main", "OSError: disk full")},
       "failed",
       "exit"},
      {"a rank died after the closing record",
       {closing, "failed (exitcode: 1) local_rank: 1 (pid: 8)\n"},
       "failed",
       "exit"},
      {"an error has no traceback",
       {step, "RuntimeError: CUDA error: an illegal memory access was encountered\n"},
       "failed",
       "device"},
  };
  for (const Row& row : rows) {
    const Value result = case_of(row.files);
    EXPECT_EQ(result["status"], row.status) << row.why;
    EXPECT_EQ(run_of(result)["failure"]["kind"], row.kind) << row.why;
  }
}

TEST_F(FmsExperiments, TheCauseOfAFailureIsALineOfStandardError) {
  const Value result = case_of(
      {"", logged + traceback("main", "[rank1]: torch.OutOfMemoryError: CUDA out of memory.")});
  const Value& failure = run_of(result)["failure"];
  EXPECT_EQ(failure["kind"], "oom");
  EXPECT_THAT(failure["hint"].text(), HasSubstr("use a smaller batch"));
  EXPECT_EQ(failure["file"], "old/exp_0/stderr");
  EXPECT_EQ(failure["line"], 3);
}

TEST_F(FmsExperiments, AnExceptionAfterTheClosingRecordAlsoFailsASingleLog) {
  const Value run = parse_log(step + closing + logged + traceback("main", "OSError: disk full"));
  EXPECT_EQ(run["failure"]["message"], "OSError: disk full");
}

TEST_F(FmsExperiments, ResultsJsonGivesTheSettingsAndAMissingClosingRecord) {
  const Value result =
      case_of({.results = R"(, "acceleration_framework_config_file": "/f.yaml", "packing": "True")"
                          R"(, "train_loss": "1.5", "train_runtime": "3")"});
  EXPECT_EQ(result["params"]["framework_config"], "fused");
  EXPECT_EQ(result["settings"]["packing"], "True");
  EXPECT_TRUE(result["settings"]["train_loss"].is_null());
  EXPECT_EQ(figure(result, "loss"), 1.5);
}

TEST_F(FmsExperiments, SampledMemoryStandsInForThePeak) {
  write("old/exp_0/gpu_memory_logs.csv",
        "timestamp, name, index, memory.used [MiB]\nt, A100, 0, 48 MiB\nt, A100, 1, 100 MiB\n"
        "t, A100, 0, 2048 MiB\nt, A100, 1, [N/A]\nt, A100, 1, 1101 MiB\nt, A100, 0, 9");
  const Value result = case_of({step + closing});
  EXPECT_EQ(figure(result, "mem_nvidia_mem_reserved"), 1500.5);
  EXPECT_EQ(figure(result, "peak_memory"), 2);
  EXPECT_EQ(result["metrics"]["peak_memory"]["scope"], "sampled");
  EXPECT_EQ(result["settings"]["gpu_device_name"], "A100");
}

TEST_F(FmsExperiments, RequirementsTxtGivesThePackages) {
  write_experiment({step + closing});
  write("old/requirements.txt", "# frozen\n-e git+x==1\ntorch==2.4.0\r\npeft @ git+https://h/p\n");
  EXPECT_EQ(json_of({"parse", "old"})["provenance"]["python"]["packages"],
            Value(Value::Map{{"torch", "2.4.0"}, {"peft", "git+https://h/p"}}));
}

TEST_F(FmsExperiments, ThePluginCheckReadsThem) {
  write_experiment({step + closing, logged + traceback("main", "OSError: disk full")});
  const Finished checked = runbench({"plugins", "check", "fms", "old"});
  EXPECT_EQ(checked.code, 0) << checked.out;
  EXPECT_THAT(checked.out, ::testing::ContainsRegex("truncated files +ok"));
}

}  // namespace
}  // namespace runbench::test
