// Whole runs. A stand-in prints what the trainer would on a GPU; tests/stacks has the real one.
#include "formats/text.hpp"
#include "plugins/fms_checkout.hpp"

namespace runbench::test {
namespace {

constexpr const char* kGpuTrainer = R"(
import os, sys
given = dict(zip(sys.argv[1::2], sys.argv[2::2]))
batch = int(given["--per_device_train_batch_size"])
framework = os.path.basename(os.environ.get("ACCELERATION_FRAMEWORK_CONFIG_FILE", "plain"))
assert os.path.exists(given["--training_data_path"])
assert "SFT_TRAINER_CONFIG_JSON_PATH" not in os.environ
print(framework, batch, file=open("trained", "a"))
if batch > 4 and os.path.exists("gpu-is-busy"):
    print("torch.OutOfMemoryError: CUDA out of memory.", file=sys.stderr)
    sys.exit(203)
print({"loss": 3.0, "epoch": 0.5})
print({"train_runtime": 2.0, "train_tokens_per_second": 100.0 * batch, "train_loss": 2.5,
       "before_init_mem_gpu": 1000, "train_mem_gpu_peaked_delta": 500, "epoch": 0.5})
)";

/// The checkout's own data preparation, reduced to its interface.
constexpr const char* kDataset = R"(
class BenchmarkDataset:
    def __init__(self, directory, dataset_name):
        self.path, self.name = directory + "/cache_all.json", dataset_name
    def prepare_dataset(self, model, response_template):
        print(self.name, file=open("prepared", "a"))
        print(self.name, file=open(self.path, "w"))
        return self.path
)";

class FmsRun : public FmsCheckout {
 protected:
  FmsRun() {
    write("tuning/sft_trainer.py", kGpuTrainer);
    write("scripts/benchmarks/benchmark.py", kDataset);
    use_dataset("alpaca");
  }

  void use_dataset(const std::string& name) const {
    write_scenarios("data_processing: {dataset_name: " + name + "}" + R"(
scenarios:
- {name: full, arguments: {model_name_or_path: [m], torch_dtype: float16}}
- {name: lora, framework_config: [fused], arguments: {model_name_or_path: [m], peft_method: lora, r: 4}}
)");
  }

  static Words sweep(const std::string& batches, const std::string& filter) {
    return {"run", "--plugin=fms", "--devices=0", "--no-preload", "1", batches, "out", "", filter};
  }
};

TEST_F(FmsRun, WritesUpstreamsFilesAndInheritsNoStrayConfiguration) {
  env["ACCELERATION_FRAMEWORK_CONFIG_FILE"] = "stray.yaml";
  env["SFT_TRAINER_CONFIG_JSON_PATH"] = "stray.json";
  write("gpu-is-busy", "");
  write("site/peft-0.9.dist-info/METADATA", "Name: peft\nVersion: 0.9\n");
  env["PYTHONPATH"] = path("site");
  const Value cases = json_of(sweep("4 8", "none"), 3)["cases"];
  EXPECT_EQ(run_of(cases.list().at(1))["failure"]["kind"], "oom");
  EXPECT_EQ(read("prepared"), "alpaca\n");
  EXPECT_EQ(read("trained"), "plain 4\nplain 8\nfused.yaml 4\nfused.yaml 8\n");
  EXPECT_THAT(formats::split(read("out/requirements.txt"), "\n"), Contains("peft==0.9"));
  EXPECT_EQ(read("out/benchmarks.csv"),
            "epoch,framework_config,mem_nvidia_mem_reserved,mem_peak_torch_mem_alloc_in_bytes,"
            "mem_torch_mem_alloc_in_bytes,model_name_or_path,num_gpus,peft_method,"
            "per_device_train_batch_size,r,torch_dtype,train_loss,train_runtime,"
            "train_samples_per_second,train_steps_per_second,train_tokens_per_second\n"
            "0.5,none,,1500,1000,m,1,,4,,float16,2.5,2,,,400\n"
            ",none,,,,m,1,,8,,float16,,,,,\n"
            "0.5,fused,,1500,1000,m,1,lora,4,4,,2.5,2,,,400\n"
            ",fused,,,,m,1,lora,8,4,,,,,,\n");
}

TEST_F(FmsRun, NoOverwriteResumesByIdentityAndRetriesFailures) {
  write("gpu-is-busy", "");
  json_of(sweep("4 8", "lora"), 3);
  fs::remove(path("gpu-is-busy"));
  env["NO_OVERWRITE"] = "true";
  fs::remove(path("trained"));
  EXPECT_EQ(json_of(sweep("4 8", "none"))["cases"].list().size(), 4U);
  EXPECT_EQ(read("trained"), "plain 4\nplain 8\nfused.yaml 8\n");
  EXPECT_EQ(read("prepared"), "alpaca\n");

  use_dataset("orca");
  json_of(sweep("2", "full"));
  EXPECT_EQ(read("prepared"), "alpaca\norca\n");
}

TEST_F(FmsRun, NoOverwriteRunsAgainWhatAChangedFileBearsOn) {
  json_of(sweep("4", "none"));
  env["NO_OVERWRITE"] = "true";
  fs::remove(path("trained"));
  write("sample-configurations/fused.yaml", "plugins: {changed: true}\n");
  json_of(sweep("4", "none"));
  EXPECT_EQ(read("trained"), "fused.yaml 4\n");

  use_dataset("orca");
  EXPECT_THAT(runbench(sweep("4", "full")).err, HasSubstr("1 earlier case will be left out"));
  EXPECT_EQ(read("trained"), "fused.yaml 4\nplain 4\n");
}

TEST_F(FmsRun, PartOfAReferenceCanBeJudgedByTheRunsOwnNames) {
  json_of(sweep("4 8", "none"));
  fs::copy_file(path("out/benchmarks.csv"), path("reference.csv"));
  const Words judged{"--baseline", "reference.csv"};
  EXPECT_EQ(json_of(sweep("4", "full") + judged, 3)["verdict"], "incomplete");
  EXPECT_EQ(json_of(sweep("4", "full") + judged + Words{"--subset"})["verdict"], "pass");
  EXPECT_EQ(json_of(sweep("4 8", "none") + judged + Words{"--only", "scenario=lora"})["verdict"],
            "pass");
  json_of(sweep("4 8", "none") + Words{"--reuse"});
  EXPECT_FALSE(fs::exists(path("out/outliers.csv")));
}

TEST_F(FmsRun, RefusesArgumentsThatWouldFalsifyACase) {
  EXPECT_THAT(refusal(sweep("4", "full") + Words{"--", "--output-dir=shared"}),
              HasSubstr("sets the trainer's --output-dir itself"));
}

TEST_F(FmsRun, NoDataProcessingTakesTheDataOfTheEarlierRun) {
  env["NO_DATA_PROCESSING"] = "true";
  const Finished first = runbench(sweep("4", "full"));
  EXPECT_EQ(first.code, 3);
  EXPECT_THAT(first.out + first.err, HasSubstr("to reuse"));

  json_of(sweep("4", "full") + Words{"--no-reuse-data"});
  json_of(sweep("4", "full"));
  EXPECT_EQ(read("prepared"), "alpaca\n");
  EXPECT_EQ(read("out/data/cache_all.json"), "alpaca\n");
}

TEST_F(FmsRun, MovesUpstreamsResultsAside) {
  write("out/script.json", R"({"acceleration_framework_config_keypairs": []})");
  write("out/exp_0/stdout", "precious");
  json_of(sweep("4", "full"));
  EXPECT_EQ(read("out.1/exp_0/stdout"), "precious");
}

TEST_F(FmsRun, IsJudgedAgainstAReferenceOnEitherSide) {
  write("ref.csv",
        "framework_config,model_name_or_path,num_gpus,per_device_train_batch_size,train_loss,"
        "train_tokens_per_second\nnone,m,1,4,2.5,410\nnone,m,1,8,2.5,1000\n");
  EXPECT_EQ(runbench(sweep("4 8", "full") + Words{"--baseline=ref.csv"}).code, 1);
  EXPECT_EQ(read("out/outliers.csv"),
            "framework_config,model_name_or_path,num_gpus,per_device_train_batch_size,"
            "reference,metric,new\nnone,m,1,8,1000,train_tokens_per_second,800\n");
  const Words reversed{"compare", "--plugin=fms", "out", "ref.csv"};
  EXPECT_EQ(json_of(reversed, 3)["verdict"], "incomplete") << "the new side has no memory figures";
  const Value by_rate = json_of(reversed + Words{"--plot_columns=train_tokens_per_second"});
  EXPECT_THAT(column(by_rate["cases"], "verdict"), ElementsAre("same", "better"));
  EXPECT_EQ(json_of({"compare", "out/benchmarks.csv", "out"})["verdict"], "pass");
}

TEST_F(FmsRun, ComparesWithBaselinesOfEitherForm) {
  json_of(sweep("4 8", "full"));
  write("slower.csv", formats::replaced(read("out/benchmarks.csv"), ",800\n", ",750\n"));
  ASSERT_EQ(runbench({"baseline", "out", "-o", "native.json"}).code, 0);
  ASSERT_EQ(runbench({"baseline", "slower.csv", "-o", "columns.json"}).code, 0);
  const auto verdicts = [&](const Words& sides, int code) {
    const Words command{"compare", "--plugin=fms", "--threshold_ratio=0.05"};
    return column(json_of(command + sides, code)["cases"], "verdict");
  };
  EXPECT_THAT(verdicts({"native.json", "slower.csv"}, 1), ElementsAre("same", "worse"));
  EXPECT_THAT(verdicts({"columns.json", "out"}, 0), ElementsAre("same", "better"));
  EXPECT_THAT(verdicts({"native.json", "out"}, 0), ElementsAre("same", "same"));
}

TEST_F(FmsRun, SamplesGpuMemoryOnlyIfAsked) {
  write("bin/nvidia-smi", "#!/bin/sh\necho \"$*\" >>" + path("queries").string() + "\nexit 9\n");
  env["MEMORY_LOGGING"] = "huggingface";
  json_of(sweep("4", "full"));
  EXPECT_THAT(read("queries"), Not(HasSubstr("memory.used")));
  env["MEMORY_LOGGING"] = "all";
  json_of(sweep("4", "full"));
  EXPECT_THAT(read("queries"), HasSubstr("memory.used"));
}

}  // namespace
}  // namespace runbench::test
