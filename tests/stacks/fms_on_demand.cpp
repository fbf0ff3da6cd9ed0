// The fms plugin, with the real trainer of fms-hf-tuning on a tiny model.
#include "stacks/fms_stack.hpp"

namespace runbench::test {
namespace {

class FmsHfTuning : public FmsOnCpu {
 protected:
  void SetUp() override {
    const Finished made = execute(
        {stack_python("fms-hf-tuning"), source_path("tests/stacks/fms/tiny_model.py"), "tiny"});
    ASSERT_EQ(made.code, 0) << made.err;
    write("scripts/benchmarks/defaults.yaml", R"(
training_data_path: tiny/train.jsonl
response_template: "\n### Answer:"
dataset_text_field: output
use_flash_attn: no
use_cpu: yes
torch_dtype: float32
packing: no
max_seq_len: 64
include_tokens_per_second: yes
gradient_accumulation_steps: 1
learning_rate: 2e-3
save_strategy: "no"
logging_strategy: steps
logging_steps: 5
max_steps: 20
)");
  }
};

TEST_F(FmsHfTuning, TrainsAlikeWithOneAndTwoProcesses) {
  write_scenarios("scenarios: [{name: full, arguments: {model_name_or_path: [tiny]}}]");
  const Finished finished = runbench(sweep("fms-hf-tuning", "1 2"));
  ASSERT_EQ(finished.code, 0) << finished.err << finished.out;
  const Value::List cases = finished.json()["cases"].list();
  ASSERT_EQ(cases.size(), 2U);
  for (const Value& result : cases) {
    EXPECT_EQ(run_of(result)["steps"].integer(), 4);
    EXPECT_EQ(figure(result, "epoch"), 20 * 4 / 200.0) << "steps and batch, over the examples";
    EXPECT_GT(figure(result, "throughput"), 0);
  }
  EXPECT_NEAR(figure(cases[0], "loss"), figure(cases[1], "loss"), 0.2);
  EXPECT_EQ(json_of({"compare", "out/benchmarks.csv", "out"})["verdict"], "pass");
}

TEST_F(FmsHfTuning, FailsOnAnErrorAndOnHiddenDivergence) {
  write_scenarios(R"(
scenarios:
- {name: wrong, arguments: {model_name_or_path: [tiny], peft_method: lora, target_modules: [absent]}}
- {name: wild, arguments: {model_name_or_path: [tiny], learning_rate: 1e30}}
)");
  const Finished finished = runbench(sweep("fms-hf-tuning", "1") + Words{"--no-preload"});
  ASSERT_EQ(finished.code, 3) << finished.err;
  const Value::List cases = finished.json()["cases"].list();
  EXPECT_THAT(run_of(cases.at(0))["failure"]["message"].text(), HasSubstr("absent"));
  EXPECT_EQ(run_of(cases.at(1))["failure"]["kind"], "diverged");
  EXPECT_FALSE(fs::exists(path("error.log"))) << "the checkout stays clean";
}

}  // namespace
}  // namespace runbench::test
