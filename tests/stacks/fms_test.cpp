// The fms plugin, with a real transformers Trainer under `accelerate launch`.
#include <cmath>
#include <csignal>

#include "stacks/fms_stack.hpp"

namespace runbench::test {
namespace {

class FmsStack : public FmsOnCpu {
 protected:
  FmsStack() {
    env["PYTHONPATH"] = source_path("tests/stacks/fms");
    env["PYTHONDONTWRITEBYTECODE"] = "1";
    write("tiny/config.json", R"({"model_type": "llama", "vocab_size": 64, "hidden_size": 16,
      "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2})");
    write_scenarios(R"(
scenarios:
- name: tiny
  arguments:
    model_name_or_path: [tiny]
    training_data_path: null
    response_template: null
    max_seq_len: 16
    logging_steps: 2
    include_num_input_tokens_seen: true
    save_strategy: "no"
    use_cpu: true
)");
  }

  static Words with_mishap(const Words& arguments) {
    return sweep("torch", "2") + Words{"--no-preload", "--"} + arguments;
  }

  /// The launcher and its workers, all of which were given a path in the result directory.
  std::vector<pid_t> job() const { return processes_naming(path("out")); }

  static Value only_run(const Finished& finished) {
    return run_of(finished.json()["cases"].list().at(0));
  }
};

TEST_F(FmsStack, MeasuresATwoProcessTrainer) {
  const Finished finished = runbench(sweep("torch", "2"));
  ASSERT_EQ(finished.code, 0) << finished.err << finished.out;
  const Value run = only_run(finished);
  EXPECT_EQ(run["steps"].integer(), 10);
  EXPECT_EQ(figure(run, "num_input_tokens_seen"), 20 * 4 * 16) << "steps, batch and length";
  EXPECT_NEAR(figure(run, "loss"), std::log(64), 0.4) << "about that of a guess";
  EXPECT_GT(figure(run, "throughput"), 0);
  EXPECT_GT(figure(run, "before_init_mem_cpu"), 0);
  EXPECT_THAT(read("out/requirements.txt"), HasSubstr("\ntransformers=="));
  EXPECT_THAT(read("out/benchmarks.csv"), HasSubstr(",tiny,2,,2,"));
}

TEST_F(FmsStack, AsksTheTrainerForWhatAWarmupNeeds) {
  write_scenarios(R"(
scenarios:
- name: tiny
  arguments: {model_name_or_path: [tiny], training_data_path: null, response_template: null,
              max_seq_len: 16, logging_steps: 2, save_strategy: "no", use_cpu: true}
)");
  const Finished finished = runbench(sweep("torch", "1") + Words{"--warmup=3"});
  ASSERT_EQ(finished.code, 0) << finished.err << finished.out;
  const Value run = only_run(finished);
  EXPECT_EQ(run["facts"]["chosen_warmup"], "3");
  EXPECT_EQ(run["metrics"]["throughput"]["unit"], "tokens/s");
  EXPECT_GT(figure(run, "throughput"), 0);
}

TEST_F(FmsStack, NamesTheRankThatDiedAndNotItsEcho) {
  const Finished finished = runbench(with_mishap({"--die_at=7"}));
  ASSERT_EQ(finished.code, 3) << finished.err;
  const Value run = only_run(finished);
  EXPECT_EQ(run["status"], "failed");
  EXPECT_THAT(run["failure"]["message"].text(), HasSubstr("rank 1 met a bad batch"));
  EXPECT_EQ(run["steps"].integer(), 3);
  EXPECT_THAT(job(), IsEmpty());
}

TEST_F(FmsStack, LeavesNoWorkerWhenCancelled) {
  Running running = start_runbench(with_mishap({"--wait_at=7"}));
  const auto is_waiting = [&] { return fs::exists(path("waiting")); };
  ASSERT_TRUE(eventually(is_waiting) || eventually(is_waiting) || eventually(is_waiting))
      << "imports alone can take a minute on a busy machine";
  ASSERT_GE(job().size(), 3U);
  running.signal(SIGINT);
  const Finished finished = running.wait();
  EXPECT_EQ(finished.code, 128 + SIGINT) << finished.err;
  EXPECT_THAT(job(), IsEmpty());
  EXPECT_EQ(only_run(finished)["failure"]["kind"], "cancelled");
}

}  // namespace
}  // namespace runbench::test
