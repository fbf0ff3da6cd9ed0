// From scenario files to commands.
#include <algorithm>

#include "formats/text.hpp"
#include "plugins/fms_checkout.hpp"

namespace runbench::test {
namespace {

class FmsPlan : public FmsCheckout {
 protected:
  /// One scenario of one model, with these further lines under `arguments`.
  void write_arguments(const Words& lines) const {
    write_scenarios("scenarios:\n- name: one\n  arguments:\n    model_name_or_path: [org/m]\n    " +
                    formats::join(lines, "\n    ") + "\n");
  }

  static Words command(const Words& flags) {
    return Words{"plan", "--plugin=fms", "--filter=none"} + flags;
  }
  static Words one_case() { return {"--gpus=1", "--effective-batch-size=8"}; }

  static const Value& trainer(const Value& plan, std::size_t index = 0) {
    return plan["cases"].list().at(index)["commands"].list().at(0);
  }

  /// The words after a flag, up to the next.
  static Words words_of(const Value& command, const std::string& flag) {
    const Words argv = texts(command["argv"]);
    const auto found = std::ranges::find(argv, flag);
    if (found == argv.end()) return {"<absent>"};
    const auto is_flag = [](const std::string& word) { return word.starts_with("--"); };
    return {found + 1, std::find_if(found + 1, argv.end(), is_flag)};
  }
};

TEST_F(FmsPlan, OrdersArgumentsAsUpstreamDoes) {
  write_arguments({"learning_rate: 2e-5", "max_steps: 5", "packing: false"});
  const Value plan = json_of(command({"2", "8", "--", "--seed", "7"}));
  EXPECT_EQ(formats::join(texts(trainer(plan)["argv"]), " "),
            "accelerate launch --config_file scripts/benchmarks/accelerate.yaml --num_processes=2 "
            "--main_process_port=<port> -m tuning.sft_trainer --model_name_or_path org/m "
            "--packing False --max_seq_len 4096 --training_data_path "
            "<result_dir>/data/cache_all.json --response_template \n### Answer: "
            "--gradient_accumulation_steps 1 --learning_rate 2e-5 --max_steps 5 "
            "--per_device_train_batch_size 4 --output_dir <run_dir>/hf "
            "--skip_memory_metrics False --seed 7");
}

TEST_F(FmsPlan, RefusesANameThatIsBothAStockFileAndTheUsersOwn) {
  write_arguments({});
  write("defaults.yaml", "max_steps: 7\ngradient_accumulation_steps: 1\n");
  const auto steps_with = [&](const Words& flags) {
    return words_of(trainer(json_of(command(one_case() + flags))), "--max_steps");
  };
  EXPECT_THAT(steps_with({}), ElementsAre("20"));
  EXPECT_THAT(steps_with({"--defaults=./defaults.yaml"}), ElementsAre("7"));
  EXPECT_THAT(steps_with({"--defaults=scripts/benchmarks/defaults.yaml"}), ElementsAre("20"));
  EXPECT_THAT(refusal(command(one_case() + Words{"--defaults=defaults.yaml"})),
              AllOf(HasSubstr("'defaults.yaml' could be"), HasSubstr("write './defaults.yaml'")));
}

TEST_F(FmsPlan, ACaseDoesNotRunWithoutTheFrameworkThatItIsNamedFor) {
  write_scenarios(
      "scenarios:\n- {name: a, framework_config: fused, arguments: {model_name_or_path: m}}\n");
  write("packages/transformers/__init__.py", "");
  env["PYTHONPATH"] = path("packages");
  const auto first_command = [&] {
    return texts(trainer(json_of(command(one_case() + Words{"--python", test_python()})))["argv"]);
  };
  EXPECT_THAT(first_command(), Contains("import fms_acceleration"));
  write("packages/fms_acceleration/__init__.py", "");
  EXPECT_THAT(first_command(), Contains("tuning.sft_trainer"));
}

TEST_F(FmsPlan, TypesScalarsAsPyYamlDoes) {
  const std::vector<std::pair<std::string, Words>> rows{
      {"2e-5", {"2e-5"}},
      {"1.0e3", {"1.0e3"}},
      {"1.0e-8", {"1e-08"}},
      {"1.0e+3", {"1000.0"}},
      {"1.0e+16", {"1e+16"}},
      {"0.10", {"0.1"}},
      {"0.00001", {"1e-05"}},
      {"-3.", {"-3.0"}},
      {".5", {"0.5"}},
      {"-.inf", {"-inf"}},
      {"yes", {"True"}},
      {"OFF", {"False"}},
      {"n", {"n"}},
      {"'no'", {"no"}},
      {"010", {"8"}},
      {"09", {"09"}},
      {"0x1F", {"31"}},
      {"-0b11", {"-3"}},
      {"+1_000", {"1000"}},
      {"1:30", {"90"}},
      {"1:30.5", {"90.5"}},
      {"~", {"<absent>"}},
      {"q_proj k_proj", {"q_proj k_proj"}},
      {"[]", {}},
      {"[a, 1.50, null]", {"a", "1.5", "None"}},
      {"[[a, \"it's\"], [on]]", {"['a', \"it's\"]", "[True]"}},
      {"{k: \"a\\nb\", n: 1}", {"{'k': 'a\\nb', 'n': 1}"}},
  };
  Words lines;
  for (const auto& [yaml, want] : rows)
    lines.push_back("a" + std::to_string(lines.size()) + ": " + yaml);
  write_arguments(lines);
  const Value plan = json_of(command(one_case()));
  for (std::size_t i = 0; i < rows.size(); ++i)
    EXPECT_EQ(words_of(trainer(plan), "--a" + std::to_string(i)), rows[i].second) << rows[i].first;
}

TEST_F(FmsPlan, ExpandsByScenarioModelFrameworkBatchAndGpus) {
  write_scenarios(R"(
scenarios:
- {name: slow, slow: true, arguments: {model_name_or_path: [s]}}
- {name: b, framework_config: [null, fused], arguments: {model_name_or_path: [x, y]}}
- {name: a, framework_config: fused, arguments: {model_name_or_path: whole-name}}
)");
  const auto order = [&](const Words& arguments) {
    const Value plan = json_of(Words{"plan", "--plugin=fms"} + arguments);
    Words cases;
    for (const Value& planned : plan["cases"].list()) {
      Words values;
      for (const auto& [name, value] : planned["params"].map()) values.push_back(value.text());
      cases.push_back(formats::join(values, " "));
    }
    return cases;
  };
  EXPECT_THAT(order({"1", "4", "", "", "none"}),
              ElementsAre("b x none 4 1", "b x fused 4 1", "b y none 4 1", "b y fused 4 1",
                          "a whole-name fused 4 1"));
  EXPECT_THAT(order({"1", "4", "out", "scenarios.yaml", "a slow"}),
              ElementsAre("slow s none 4 1", "a whole-name fused 4 1"));
  EXPECT_THAT(order({"--filter=slow"}), ElementsAre("slow s none 4 1", "slow s none 4 2",
                                                    "slow s none 8 1", "slow s none 8 2"));
  EXPECT_THAT(order({"--filter=slow", "--devices=3"}),
              ElementsAre("slow s none 4 1", "slow s none 8 1"));
}

TEST_F(FmsPlan, KeepsADefaultThatAnEarlierScenarioOverrode) {
  write_scenarios(R"(
common: &common {model_name_or_path: [m]}
scenarios:
- {name: first, arguments: {<<: *common, max_steps: null}}
- {name: second, arguments: *common}
)");
  const Value plan = json_of(command(one_case()));
  EXPECT_THAT(words_of(trainer(plan, 0), "--max_steps"), ElementsAre("<absent>"));
  EXPECT_THAT(words_of(trainer(plan, 1), "--max_steps"), ElementsAre("20"));
}

TEST_F(FmsPlan, MakesUpTheEffectiveBatchSizeOrSaysThatItCannot) {
  struct Row {
    Words arguments, flags;
    std::string device_batch, accumulation, label, warning;
  };
  const Words fixed{"gradient_accumulation_steps: null", "per_device_train_batch_size: 2"};
  const Row rows[] = {
      {fixed, {"2", "16"}, "2", "4", "16", ""},
      {fixed, {"2", "2"}, "2", "1", "4", "batch size of 2 on 2 GPUs becomes 4"},
      {{}, {"3", "8"}, "2", "1", "6", "batch size of 8 on 3 GPUs becomes 6"},
      {{"gradient_accumulation_steps: 2"}, {"2", "8"}, "4", "2", "16", "8 on 2 GPUs becomes 16"},
      {{"gradient_accumulation_steps: 2"}, {"2", "8", "--exact-batch"}, "2", "2", "8", ""},
  };
  for (const Row& row : rows) {
    write_arguments(row.arguments);
    const Finished finished = runbench(command(row.flags + Words{"--format=json"}));
    const Value plan = finished.json();
    EXPECT_THAT(words_of(trainer(plan), "--per_device_train_batch_size"),
                ElementsAre(row.device_batch));
    EXPECT_THAT(words_of(trainer(plan), "--gradient_accumulation_steps"),
                ElementsAre(row.accumulation));
    const Value& params = plan["cases"].list().at(0)["params"];
    EXPECT_EQ(params["effective_batch_size"].text(), row.label);
    EXPECT_EQ(params["requested_batch_size"],
              row.warning.empty() ? Value() : Value(std::stoi(row.flags[1])));
    EXPECT_THAT(finished.err, HasSubstr(row.warning));
    EXPECT_EQ(finished.err.find("warning") == std::string::npos, row.warning.empty())
        << finished.err;
  }
}

TEST_F(FmsPlan, RefusesBadInputByName) {
  struct Row {
    std::string scenario;
    Words flags;
    std::string message;
  };
  const std::string sound = "{name: one, arguments: {model_name_or_path: m}}";
  const Row rows[] = {
      {sound, {"--filter=onee"}, "has no scenario 'onee'\n  hint: did you mean 'one'?"},
      {sound, {"--gpus=8"}, "effective batch size of 4 on 8 GPUs gives a batch size of 0"},
      {sound, {"--gpus=3", "--exact-batch"}, "use a multiple of 3"},
      {sound, {"--scenarios=scenario.yaml"}, "did you mean 'scenarios.yaml'?"},
      {sound, {"--root=bin"}, "it has no scripts/benchmarks"},
      {sound, {"--memory-logging=nvida"}, "did you mean 'nvidia'?"},
      {sound, {"--gpus=2", "--devices=0"}, "needs 2 devices"},
      {sound + "\n- " + sound, {}, "scenarios.yaml:3: error: scenario 'one' lists 'm'"},
      {"{arguments: {}}", {}, "scenarios.yaml:2: error: this scenario has no 'name'"},
      {"{name: one}", {}, "scenario 'one' names no model"},
      {"{name: one, slow: yes}", {}, "no scenario that is not slow"},
      {"{name: one, framework_configs: [fused]}", {}, "did you mean 'framework_config'?"},
      {"{name: one, framework_config: [], arguments: {model_name_or_path: m}}", {}, "empty list"},
      {"{name: one, framework_config: [fuse], arguments: {model_name_or_path: m}}",
       {},
       "scenarios.yaml:2: error: sample-configurations/CONTENTS.yaml has no framework config "
       "'fuse'"},
      {"{name: one, arguments: {model_name_or_path: m, per_device_train_batch_size: 1}}",
       {},
       "has both"},
      {"{name: one, arguments: {model_name_or_path: m, gradient_accumulation_steps: ~}}",
       {},
       "has neither"},
      {"{name: one, arguments: {model_name_or_path: m, gradient_accumulation_steps: 0}}",
       {},
       "gradient_accumulation_steps is 0"},
  };
  for (const Row& row : rows) {
    write_scenarios("scenarios:\n- " + row.scenario + "\n");
    EXPECT_THAT(refusal(command(row.flags)), HasSubstr(row.message));
  }
}

TEST_F(FmsPlan, UsesTheChosenPythonForAccelerateAndTheSetUp) {
  write_arguments({});
  const Value plan = json_of(command({"2", "8", "--python=/opt/env/bin/python"}));
  const Words argv = texts(trainer(plan)["argv"]);
  EXPECT_THAT(Words(argv.begin(), argv.begin() + 3),
              ElementsAre("/opt/env/bin/python", "-m", "accelerate.commands.launch"));
  EXPECT_THAT(column(plan["setup"], "name"), ElementsAre("preload", "prepare"));
  EXPECT_EQ(texts(plan["setup"].list().at(0)["argv"]).front(), "/opt/env/bin/python");
}

TEST_F(FmsPlan, NamesTokenisedDataAfterTheModelAndPreparesNoneThatIsSupplied) {
  write_scenarios(R"(
data_processing: {tokenize: true}
scenarios:
- {name: prepared, arguments: {model_name_or_path: org/m-7b}}
- {name: supplied, arguments: {model_name_or_path: org/m-7b, training_data_path: mine.json}}
)");
  const Value plan = json_of(command(one_case()));
  EXPECT_THAT(words_of(trainer(plan, 0), "--training_data_path"),
              ElementsAre("<result_dir>/data/cache_org_m_7b.json"));
  EXPECT_THAT(words_of(trainer(plan, 1), "--training_data_path"), ElementsAre("mine.json"));
  const Value supplied = json_of(command({"--filter=supplied"}));
  EXPECT_THAT(column(supplied["setup"], "name"), ElementsAre("preload"));
}

TEST_F(FmsPlan, DryRunStartsAndWritesNothing) {
  write_arguments({});
  env["DRY_RUN"] = "true";
  env["MEMORY_LOGGING"] = "nvidia";
  const Finished finished = runbench({"--plugin=fms", "1", "4", "out", "scenarios.yaml", "one"});
  EXPECT_EQ(finished.code, 0) << finished.err;
  EXPECT_THAT(finished.out, HasSubstr("--skip_memory_metrics True"));
  EXPECT_FALSE(fs::exists(path("out")));
}

}  // namespace
}  // namespace runbench::test
