// The fms and mindspeed plugins through Slurm, with real PyTorch on the CPU, up to their verdicts.
#include "cluster/slurm_cluster.hpp"

namespace runbench::test {
namespace {

class SlurmPlugins : public Slurm {
 protected:
  SlurmPlugins() {
    env["OMP_NUM_THREADS"] = "1";
    env["PYTHONDONTWRITEBYTECODE"] = "1";
  }
};

TEST_F(SlurmPlugins, FmsIsJudgedAgainstItsReferenceFile) {
  env["PYTHONPATH"] = source_path("tests/stacks/fms");
  env["HF_HUB_OFFLINE"] = "1";
  write("tiny/config.json",
        R"({"model_type": "llama", "vocab_size": 32, "hidden_size": 8, "intermediate_size": 8,
            "num_hidden_layers": 1, "num_attention_heads": 1})");
  write("sample-configurations/CONTENTS.yaml", "framework_configs: []");
  write("scripts/benchmarks/accelerate.yaml", "{}");
  write("scripts/benchmarks/defaults.yaml",
        "{gradient_accumulation_steps: 1, max_steps: 6, logging_steps: 1, max_seq_len: 8,\n"
        " use_cpu: true, save_strategy: 'no', training_data_path: null, response_template: null}");
  write("scripts/benchmarks/scenarios.yaml",
        "scenarios: [{name: tiny, arguments: {model_name_or_path: [tiny]}}]");
  const Value results =
      results_of({"run", "--plugin=fms", "--executor=slurm", "--no-preload", "--python",
                  stack_python("torch"), "1", "4", "out", "scenarios.yaml", "none"});
  EXPECT_EQ(run_of(results)["steps"], 6);
  EXPECT_THAT(results["provenance"]["host"]["name"].text(), ::testing::StartsWith("node"));

  const Words compare{"compare", "--plugin=fms", "reference.csv", "out"};
  const std::string table = read("out/benchmarks.csv");
  write("reference.csv", table);
  EXPECT_EQ(runbench(compare).code, 0);
  const std::string loss = run_of(results)["metrics"]["loss"]["value"].text();
  write("reference.csv", formats::replaced(table, loss, "1.5"));
  EXPECT_EQ(runbench(compare).code, 1) << "the reference has a much lower loss";
}

TEST_F(SlurmPlugins, MindspeedIsJudgedAgainstItsBaselines) {
  write("suite/megatron/log.py", R"py(
def training_log(step, steps, loss, grad_norm, params_norm):
    print(' iteration {}/{} | elapsed time per iteration (ms): 9.0 |'.format(step, steps)
          + ' {}: {:.6E} |'.format('lm loss', loss) + ' grad norm: {:.3f} |'.format(grad_norm))
)py");
  write("suite/shell_scripts/first.sh",
        "NPUS_PER_NODE=2\necho $SLURM_JOB_ID $ASCEND_RT_VISIBLE_DEVICES >> started\npython " +
            source_path("tests/stacks/mindspeed/pretrain.py").string() + " megatron.log\n");
  fs::create_directories(path("suite/baseline_results"));
  const Words run{"run",           "--plugin=mindspeed", "--executor=slurm",   "--root=suite",
                  "--rules=exact", "--python",           stack_python("torch")};
  results_of(run + Words{"--out=unjudged"}, 3);  // It has no baseline yet.

  // The same script matches that baseline to the last digit, and fails one with another loss.
  const std::string baseline = read("unjudged/baseline_results/first.json");
  const std::string loss =
      read_json("unjudged/baseline_results/first.json")["lm loss"].list().at(3).text();
  write("suite/baseline_results/first.json", baseline);
  write("suite/baseline_results/second.json", formats::replaced(baseline, loss, "0.001"));
  write("suite/shell_scripts/second.sh", read("suite/shell_scripts/first.sh"));
  const Value judged = results_of(run + Words{"--keep-going", "--out=judged"}, 1);
  EXPECT_THAT(column(judged["comparison"]["cases"], "verdict"), ElementsAre("same", "worse"));
  EXPECT_EQ(jobs_ever(), 3);
}

}  // namespace
}  // namespace runbench::test
