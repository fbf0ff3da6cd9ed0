// The checkouts here hold just the marks by which generations differ. Their run_train.sh stands in
// for GPUs. tests/stacks tries the commands on real releases.
#include "formats/json.hpp"
#include "formats/text.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

constexpr const char* kRunTrain = R"sh(#!/bin/sh
overrides="$*"; : $overrides
case "$*" in
  *converters=mx*) echo Float8 training active with recipe mxfp8; tps=7,200 memory=40.00 ;;
  *all_gather*) echo Float8 tensorwise scaled training active; tps=7,500 memory=44.00 ;;
  *) tps=6,000 memory=40.00 ;;
esac
for step in 1 10; do echo "step: $step  loss: 7.0  memory: ${memory}GiB(50%)  tps: $tps  mfu: 40%"; done
echo Training completed
)sh";

const Variables kSeed{{"models/llama/x", ""},
                      {"config_manager.py", "force_recompute_fp8_weight_in_bwd"}};
const Variables kVersion1{
    {"models/llama3/x", ""},
    {"config_manager.py", "local_batch_size force_recompute_fp8_weight_in_bwd"},
    {"components/quantization/mx.py", "NAME_MAP"}};
const Variables kVersion2{{"models/llama3/x", ""},
                          {"config/job_config.py", "local_batch_size class Compile hf_assets_path"},
                          {"components/quantization/float8.py", "quantize.linear.float8"},
                          {"components/quantization/mx.py", "quantize.linear.mx"}};
const Variables kVersion3{{"models/llama3/config_registry.py", ""},
                          {"components/quantization/float8.py", ""},
                          {"components/quantization/mx.py", "class MXFP8LinearConverter"},
                          {"components/quantization/nvfp4.py", "class NVFP4LinearConverter"}};
const Variables kTokens{{"models/llama3/config_registry.py", ""},
                        {"config/configs.py", "num_tokens_per_microbatch_per_dp_rank"}};
const Variables kVersion4{
    {"models/llama3/x", ""},
    {"config/loader.py", ""},
    {"config/transform/quantization.py", "class MXFP8LinearConverter class NVFP4LinearConverter"}};

class TorchtitanLaunch : public Workspace {
 protected:
  void install(const Variables& files, bool as_checkout = true) {
    fs::remove_all(path("titan"));
    write("titan/torchtitan/__init__.py", "raise SystemExit('planning must not import this')\n");
    for (const auto& [name, text] : files) write("titan/torchtitan/" + name, text);
    if (as_checkout) write("titan/run_train.sh", kRunTrain);
  }

  Value only_case(const Words& flags) {
    return json_of(Words{"plan", "--plugin", "torchtitan"} + flags)["cases"].list().at(0);
  }
  Value command(const Words& flags) {
    return only_case(Words{"--root", "titan"} + flags)["commands"].list().at(0);
  }

  std::string arguments(const Words& flags) {
    const Words argv = texts(command(flags)["argv"]);
    return formats::join({argv.begin() + 1, argv.end()}, " ");
  }
};

TEST_F(TorchtitanLaunch, SeveralNodesMeetAtTheFirst) {
  install(kVersion1);
  EXPECT_THAT(arguments({"--slurm", "nodes=2", "--slurm", "gpus=4"}),
              HasSubstr("--nproc_per_node=4 --nnodes=2 --node_rank=<node_rank> "
                        "--master_addr=<master_addr> --master_port=<port>"));
}

TEST_F(TorchtitanLaunch, SpeaksEachGenerationsFlags) {
  struct Row {
    Variables generation;
    Words flags;
    std::string wanted;
  };
  const std::vector<Row> rows{
      {kSeed, {}, "--training.steps=100 --training.batch_size=1 --training.compile"},
      {kVersion1,
       {"--recipe", "tensorwise"},
       "--training.steps=100 --training.local_batch_size=1 --training.compile "
       "--model.converters=float8 --float8.enable_fsdp_float8_all_gather "
       "--float8.precompute_float8_dynamic_scale_for_fsdp "
       "--float8.force_recompute_fp8_weight_in_bwd"},
      {kVersion2,
       {"--recipe", "tensorwise"},
       "--training.steps=100 --training.local_batch_size=1 --compile.enable "
       "--model.converters=quantize.linear.float8 "
       "--quantize.linear.float8.enable_fsdp_float8_all_gather "
       "--quantize.linear.float8.precompute_float8_dynamic_scale_for_fsdp"},
      {kVersion2,
       {"--recipe", "rowwise", "--steps", "30", "--", "--x"},
       "--training.steps=30 --training.local_batch_size=1 --compile.enable "
       "--model.converters=quantize.linear.float8 --quantize.linear.float8.recipe_name=rowwise "
       "--x"},
      {kVersion1,
       {"--recipe", "mxfp8_cublas"},
       "--training.steps=100 --training.local_batch_size=1 --training.compile "
       "--model.converters=mx --mx.recipe_name=mxfp8"},
      {kVersion2,
       {"--recipe", "mxfp8"},
       "--training.steps=100 --training.local_batch_size=1 --compile.enable "
       "--model.converters=quantize.linear.mx --quantize.linear.mx.recipe_name=mxfp8_cublas"},
      {kVersion3,
       {"--recipe", "rowwise"},
       "--training.steps=100 --training.local_batch_size=1 --compile.enable"},
      {kTokens,
       {"--batch-size", "2"},
       "--training.steps=100 --training.num_tokens_per_microbatch_per_dp_rank=16384 "
       "--compile.enable"},
      {kTokens,
       {"--batch-size", "2", "--extra-args", "--training.max-context-length 100"},
       "--training.steps=100 --training.num_tokens_per_microbatch_per_dp_rank=200 --compile.enable "
       "--training.max-context-length 100"},
      {kVersion4, {}, ""},
  };
  for (const Row& row : rows) {
    install(row.generation);
    EXPECT_EQ(arguments(row.flags), row.wanted);
  }
}

TEST_F(TorchtitanLaunch, WritesAConfigModuleOnlyWhereFlagsCannotSayIt) {
  install(kVersion3);
  const Value plain = command({})["env"];
  EXPECT_EQ(plain["MODULE"].text() + ':' + plain["CONFIG"].text(), "llama3:llama3_8b");
  EXPECT_TRUE(plain["CONFIG_FILE"].is_null());

  const Value float8 =
      only_case({"--root", "titan", "--recipe", "rowwise", "--config", "qwen3:qwen3_14b"});
  const Value variables = float8["commands"].list()[0]["env"];
  EXPECT_THAT(column(float8["files"], "name"), ElementsAre(variables["MODULE"].text() + ".py"));
  EXPECT_EQ(variables["RUNBENCH_TITAN_BASE"], "qwen3:qwen3_14b");
  EXPECT_EQ(variables["RUNBENCH_TITAN_RECIPE"], "rowwise");
  EXPECT_EQ(variables["PYTHONPATH"], "<run_dir>:${PYTHONPATH}");
  EXPECT_EQ(command({"--recipe", "rowwise", "--env", "PYTHONPATH=/mine"})["env"]["PYTHONPATH"],
            "<run_dir>:/mine");
}

TEST_F(TorchtitanLaunch, ConvertsToMxfp8AndNvfp4InASecondModule) {
  for (const Variables& generation : {kVersion3, kVersion4}) {
    install(generation);
    for (const std::string recipe : {"mxfp8", "nvfp4"}) {
      const Value planned = only_case({"--root", "titan", "--recipe", recipe});
      const Value variables = planned["commands"].list()[0]["env"];
      EXPECT_THAT(column(planned["files"], "name"),
                  ElementsAre("runbench_titan_config.py", variables["MODULE"].text() + ".py"));
      EXPECT_EQ(variables["RUNBENCH_TITAN_BLOCK_RECIPE"], recipe);
      EXPECT_TRUE(variables["RUNBENCH_TITAN_RECIPE"].is_null());
    }
  }
}

TEST_F(TorchtitanLaunch, FindsAnInstalledPackageAndCallsTorchrunItself) {
  install(kVersion2, false);
  env["PYTHONPATH"] = path("titan");
  const Value planned = only_case({"--gpus", "2"});
  const Words argv = texts(planned["commands"].list()[0]["argv"]);
  EXPECT_THAT(formats::join(argv, " "),
              AllOf(::testing::StartsWith("torchrun --nproc_per_node=2 "),
                    HasSubstr("-m torchtitan.train --job.config_file <run_dir>/llama3_8b.toml")));
  EXPECT_THAT(formats::join(texts(command({"--env", "LOG_RANK=7"})["argv"]), " "),
              HasSubstr("--local-ranks-filter 7 "));
  EXPECT_THAT(planned["files"].list().at(0)["text"].text(), HasSubstr("flavor = \"8B\""));
}

TEST_F(TorchtitanLaunch, TheStoredSuiteFindsAConfigBesideTheOriginal) {
  install(kSeed);
  write("bench/mine.toml", "");
  for (const std::string setting :
       {"options: {config: mine.toml}", "matrix: {config: [mine.toml]}"}) {
    write("bench/suite.yaml", "plugin: torchtitan\n" + setting);
    const Value first = json_of({"run", "bench/suite.yaml", "--root", "titan", "--out", "out"});
    const Finished again = runbench({"plan", "out/suite.json"});
    EXPECT_THAT(again.out, HasSubstr(path("bench/mine.toml").string())) << again.err;
    EXPECT_EQ(column(json_of({"plan", "out/suite.json"})["cases"], "id"),
              column(first["cases"], "id"));
  }
}

TEST_F(TorchtitanLaunch, GoesRoundAScriptThatWouldSplitAnArgument) {
  install(kSeed);
  const Words argv = texts(command({"--extra-args", "--job.description='two words'"})["argv"]);
  EXPECT_EQ(argv.front(), "torchrun");
  EXPECT_EQ(argv.back(), "--job.description=two words");
}

TEST_F(TorchtitanLaunch, TakesTheScriptsVariablesBelowFlagsAndSaysSo) {
  install(kSeed);
  env.insert({{"TORCHTITAN_ROOT", "titan"},
              {"BATCH_SIZE", "2"},
              {"STEPS", "30"},
              {"NGPU", "4"},
              {"EXTRA_ARGS", "--a={b}  --c"},
              {"FLOAT8_RECIPE_WITH_BEST_SETTINGS", ""},
              {"FLOAT8_ARGS", "--leak"}});
  const Finished plan =
      runbench({"plan", "--plugin", "torchtitan", "--steps", "50", "--format", "json"});
  const Value planned = plan.json()["cases"].list().at(0);
  EXPECT_THAT(texts(planned["commands"].list()[0]["argv"]),
              ElementsAre(path("titan/run_train.sh"), "--training.steps=50",
                          "--training.batch_size=2", "--training.compile", "--a={b}", "--c"));
  EXPECT_EQ(planned["devices"], 4);
  EXPECT_THAT(plan.err,
              AllOf(HasSubstr("batch_size is 2, from $BATCH_SIZE"), Not(HasSubstr("$STEPS"))));
}

TEST_F(TorchtitanLaunch, TakesTheNewerScriptsVariablesAndRefusesAConflict) {
  install(kVersion2);
  struct Row {
    std::string why;
    Variables variables;
    Words flags;
    std::string batch, recipe, refusal;
  };
  const std::string float8 = "FLOAT8_RECIPE_WITH_BEST_SETTINGS";
  const std::vector<Row> rows{
      {"the new names", {{"LOCAL_BATCH_SIZE", "4"}, {"MX_RECIPE", "mxfp8"}}, {}, "4", "mxfp8"},
      {"the suite's env", {}, {"--env", "LOCAL_BATCH_SIZE=4"}, "4", "bf16"},
      {"equal values", {{"LOCAL_BATCH_SIZE", "4"}, {"BATCH_SIZE", "4"}}, {}, "4", "bf16"},
      {"an empty one", {{float8, ""}, {"MX_RECIPE", "mxfp8_cublas"}}, {}, "1", "mxfp8_cublas"},
      {"a flag wins over both",
       {{"LOCAL_BATCH_SIZE", "4"}, {"BATCH_SIZE", "2"}},
       {"--batch-size", "3"},
       "3",
       "bf16"},
      {.why = "two batch sizes",
       .variables = {{"LOCAL_BATCH_SIZE", "4"}, {"BATCH_SIZE", "2"}},
       .refusal = "$BATCH_SIZE is '2' and $LOCAL_BATCH_SIZE is '4'"},
      {.why = "two recipes",
       .variables = {{float8, "rowwise"}, {"MX_RECIPE", "mxfp8"}},
       .refusal = "both set the option 'recipe'"},
      {.why = "a bad value", .variables = {{"MX_RECIPE", "mxfp9"}}, .refusal = "$MX_RECIPE"},
  };
  const Variables clean = env;
  for (const Row& row : rows) {
    SCOPED_TRACE(row.why);
    env = clean;
    env.insert(row.variables.begin(), row.variables.end());
    const Words flags = Words{"--root", "titan"} + row.flags;
    if (!row.refusal.empty()) {
      EXPECT_THAT(refusal(Words{"plan", "--plugin", "torchtitan"} + flags), HasSubstr(row.refusal));
      continue;
    }
    const Value params = only_case(flags)["params"];
    EXPECT_EQ(params["batch_size"].text(), row.batch);
    EXPECT_EQ(params["recipe"].text(), row.recipe);
  }
}

TEST_F(TorchtitanLaunch, DefaultsToTheGpusThatThereAre) {
  install(kSeed);
  EXPECT_THAT(runbench({"plan", "--plugin", "torchtitan", "--root", "titan"}).err,
              HasSubstr("assumes 8"));
  EXPECT_EQ(command({})["env"]["NGPU"], "8");
  EXPECT_EQ(command({"--devices", "4,5"})["env"]["NGPU"], "2");
}

TEST_F(TorchtitanLaunch, RefusesWhatAGenerationLacks) {
  struct Row {
    Variables generation;
    Words flags;
    std::string wanted;
  };
  const std::vector<Row> rows{
      {kSeed, {"--recipe", "rowise"}, "did you mean 'rowwise'?"},
      {kSeed, {"--batch-size", "0"}, "expected 1 or more"},
      {kSeed, {"--matrix", "batch_sise=1,2"}, "did you mean 'batch_size'?"},
      {kSeed, {"--config", "absent.toml"}, "'absent.toml' is neither here"},
      {kSeed, {"--root", "bin"}, "holds no torchtitan package"},
      {kSeed, {"--gpus", "4", "--env", "NGPU=2"}, "the plugin sets NGPU itself"},
      {kVersion3, {"--recipe", "bf16,tensorwise"}, "--recipe: error: the torchtitan in"},
      {kVersion3, {"--config", "mine.toml"}, "reads no TOML"},
      {kVersion4, {"--recipe", "rowwise"}, "its recipes are bf16, mxfp8, nvfp4"},
      {kSeed, {"--recipe", "mxfp8"}, "has no recipe 'mxfp8'"},
      {kVersion1, {"--recipe", "mxfp8_cublas_rceil"}, "has no recipe 'mxfp8_cublas_rceil'"},
      {kVersion2, {"--recipe", "nvfp4"}, "has no recipe 'nvfp4'"},
      {kSeed, {"--warmup", "11"}, "a warm-up of 11 logged steps leaves none to measure"},
  };
  for (const Row& row : rows) {
    install(row.generation);
    EXPECT_THAT(refusal(Words{"--plugin", "torchtitan", "--root", "titan"} + row.flags),
                HasSubstr(row.wanted));
  }
  EXPECT_THAT(refusal({"--plugin", "torchtitan"}),
              HasSubstr("give --root DIR or $TORCHTITAN_ROOT"));
}

TEST_F(TorchtitanLaunch, ARecipeSweepIsSetAgainstBf16AndMustReallyUseFloat8) {
  install(kSeed);
  const Finished sweep = runbench({"--plugin", "torchtitan", "--root", "titan", "--recipe",
                                   "bf16,tensorwise,rowwise", "--report", "json=r.json"});
  EXPECT_EQ(sweep.code, 3);
  EXPECT_THAT(sweep.out, ::testing::ContainsRegex("1  tensorwise +7,500 +44 .* 1.250x +1.100x"));
  const Value cases = read_json("r.json")["cases"];
  EXPECT_EQ(cases.list()[1]["ratios"]["speedup"], 1.25);
  EXPECT_THAT(cases.list()[2]["runs"].list()[0]["failure"]["message"].text(),
              HasSubstr("does not show float8 active"));
  EXPECT_THAT(cases.list()[2]["ratios"].map(), IsEmpty());
}

TEST_F(TorchtitanLaunch, ARunThatWasAskedForInBf16MustNotBeQuantised) {
  install(kVersion1);
  const Words run{"run", "--plugin", "torchtitan", "--root", "titan"};
  const Words quantise{"--", "--model.converters=mx"};
  const auto first_run = [](const Value& results) {
    return results["cases"].list()[0]["runs"].list()[0];
  };

  const Value sweep = json_of(run + Words{"--recipe", "bf16,mxfp8"} + quantise, 3);
  EXPECT_EQ(first_run(sweep)["failure"]["message"],
            "the recipe is bf16, but the log shows mxfp8 active");
  EXPECT_EQ(sweep["cases"].list()[1]["status"], "ok");
  EXPECT_THAT(sweep["cases"].list()[1]["ratios"].map(), IsEmpty());
  json_of(run + Words{"--recipe", "bf16"} + quantise, 3);

  const Value no_recipe = json_of(run + Words{"--out", "out"} + quantise);
  EXPECT_EQ(first_run(no_recipe)["facts"]["recipe"], "mxfp8");
  json_of({"run", "out/suite.json", "--out", "again"});

  EXPECT_EQ(json_of(run + Words{"--recipe", "bf16,mxfp8"})["cases"].list()[1]["ratios"]["speedup"],
            1.2);
}

TEST_F(TorchtitanLaunch, ACheckoutThatAlwaysQuantisesGivesNoSpeedUp) {
  install(kVersion1);
  write("titan/run_train.sh", formats::replaced(kRunTrain, "*converters=mx*", "*steps*"));
  const Words sweep{"run", "--plugin", "torchtitan", "--root", "titan", "--recipe", "bf16,mxfp8"};
  const Value cases = json_of(sweep, 3)["cases"];
  EXPECT_THAT(column(cases, "status"), ElementsAre("failed", "ok"));
  EXPECT_THAT(cases.list()[1]["ratios"].map(), IsEmpty());
}

TEST_F(TorchtitanLaunch, AWarmupAppliesAtLaunchAndWhenADirectoryIsReadAgain) {
  install(kSeed);
  write("titan/run_train.sh", R"sh(#!/bin/sh
for step in 1 10 20 30; do echo "step: $step  loss: 7.0  memory: 9.00GiB(9%)  tps: ${step}0"; done
echo Training completed
)sh");
  const Words run{"run", "--plugin", "torchtitan", "--root", "titan", "--recipe", "bf16,rowwise"};
  json_of(run + Words{"--out", "out"}, 3);
  for (const Value& results :
       {json_of(run + Words{"--warmup", "2"}, 3),
        json_of({"parse", "out", "--plugin", "torchtitan", "--warmup", "2"}, 3)}) {
    EXPECT_EQ(results["cases"].list()[0]["metrics"]["throughput"]["value"], 250);
    EXPECT_THAT(column(results["cases"], "status"), ElementsAre("ok", "failed"))
        << "the recipe is still checked";
  }
}

TEST_F(TorchtitanLaunch, ChecksEachGenerationsWordingOfARecipe) {
  struct Row {
    std::string line, recipe;
  };
  const std::vector<Row> rows{
      {"Float8 training active with recipe mxfp8", "mxfp8"},
      {"Float8 training active with recipe mxfp8", "mxfp8_cublas"},
      {"MX training active with recipe mxfp8_cublas", "mxfp8"},
      {"MX training active with recipe mxfp8_cublas_rceil", "mxfp8_cublas_rceil"},
      {"Converted Linear layers to MXFP8Linear", "mxfp8"},
      {"Converted Linear layers to MXFP8Linear with saved input activation formats: 96 bf16, 64 "
       "mxfp8",
       "mxfp8"},
      {"Converted Linear layers to NVFP4Linear", "nvfp4"},
      {"Converted GroupedExperts to use dynamic mxfp8_rceil quantization for grouped_mm ops",
       "mxfp8"},
      {"Converted GroupedLinear modules to dynamic NVFP4 quantization", "nvfp4"},
      {"Converted GroupedExperts to use dynamic float8 rowwise quantization with scaled grouped "
       "GEMMs",
       "rowwise"},
      {"Converted the checkpoint to dynamic shapes", "bf16"},
  };
  for (const Row& row : rows) {
    write("train.log",
          "[titan] INFO - " + row.line +
              "\nstep: 10  loss: 7.0  memory: 9.00GiB(9%)  tps: 50\nTraining completed\n");
    for (const std::string& wanted : {row.recipe, std::string("bf16"), std::string("tensorwise")}) {
      EXPECT_EQ(runbench({"parse", "train.log", "--plugin", "torchtitan", "--recipe", wanted}).code,
                wanted == row.recipe ? 0 : 3)
          << row.line << ", read as " << wanted;
    }
  }
}

TEST_F(TorchtitanLaunch, PlansWhatTheOldScriptRan) {
  const fs::path recorded = corpus_path("torchtitan/seed-commands.json");
  if (!fs::exists(recorded)) GTEST_SKIP() << "no corpus";
  install(kSeed);
  const Variables clean = env;
  const Value runs = formats::parse_json(
      formats::replaced(read(recorded), "{root}", path("titan").string()), recorded)["runs"];
  ASSERT_THAT(runs.list(), Not(IsEmpty()));
  for (const Value& run : runs.list()) {
    env = clean;
    env["TORCHTITAN_ROOT"] = path("titan");
    for (const auto& [name, value] : run["given_env"].map()) env[name] = value.text();
    const Value planned = only_case({})["commands"].list().at(0);
    EXPECT_EQ(planned["argv"], run["command"]["argv"]);
    EXPECT_EQ(planned["cwd"], run["command"]["cwd"]);
    for (const auto& [name, value] : run["command"]["env"].map())
      EXPECT_EQ(planned["env"][name], value);
  }
}

}  // namespace
}  // namespace runbench::test
