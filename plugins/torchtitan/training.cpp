#include "training.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::torchtitan {
namespace fs = std::filesystem;
namespace {

using Configuration = Installation::Configuration;

constexpr const char* kStockConfig = "llama3_8b";
constexpr std::int64_t kStockLength = 8192;

constexpr const char* kConfigModule = "runbench_titan_config";
constexpr const char* kConfigModuleText =
#include "runbench_titan_config.py.inc"
    ;
constexpr const char* kBlockScalingModule = "runbench_titan_block_scaling";
constexpr const char* kBlockScalingModuleText =
#include "runbench_titan_block_scaling.py.inc"
    ;

/// The settings of upstream's Llama 3 8B preset that affect speed, memory and loss.
constexpr const char* kStockToml = R"([model]
name = "llama3"
flavor = "8B"
{tokenizer}

[training]
dataset = "c4"
seq_len = {length}

[activation_checkpoint]
mode = "selective"
selective_ac_option = "op"

[optimizer]
lr = 3e-4

[lr_scheduler]
warmup_steps = 200

[metrics]
log_freq = 10

[{float8}]
filter_fqns = ["output"]
)";

void check_recipe(const Installation& titan, const Value& recipe) {
  if (std::ranges::count(titan.recipes, recipe.text()) > 0) return;
  throw Error(
      recipe.where(),
      fmt::format("the torchtitan in '{}' has no recipe {}", titan.root.string(), recipe.quoted()),
      "its recipes are " + formats::join(titan.recipes, ", "));
}

Word toml_file(const Installation& titan, const Value& config, Training& training) {
  if (config.is_scalar() && config.text().ends_with(".toml")) {
    for (const fs::path& file : {formats::path_of(config), titan.root / config.text()}) {
      if (fs::is_regular_file(file)) return file.lexically_normal().string();
    }
    throw Error(config.where(),
                "the config " + config.quoted() + " is neither here nor in " + titan.root.string());
  }
  const std::string name = config.is_null() ? kStockConfig : config.text();
  const std::string stock = fmt::format("{}/{}.toml", titan.toml_directory, name);
  if (titan.has_run_script && (config.is_null() || fs::exists(titan.root / stock))) return stock;
  if (fs::exists(titan.root / stock)) return (titan.root / stock).lexically_normal().string();
  if (name != kStockConfig) {
    throw Error(config.where(),
                fmt::format("this torchtitan is configured by TOML files, and has no {}", stock),
                "give the path of a .toml file");
  }
  training.files.push_back(
      {"llama3_8b.toml",
       fmt::format(kStockToml, fmt::arg("tokenizer", titan.tokenizer_setting),
                   fmt::arg("length", kStockLength), fmt::arg("float8", titan.float8_name))});
  return Word::run_dir() + "/llama3_8b.toml";
}

void add_float8_flags(const Installation& titan, const std::string& recipe,
                      std::vector<Word>& arguments) {
  const std::string prefix = "--" + titan.float8_name + '.';
  arguments.emplace_back("--model.converters=" + titan.float8_name);
  if (recipe != "tensorwise") {
    arguments.emplace_back(prefix + "recipe_name=" + recipe);
    return;
  }
  arguments.emplace_back(prefix + "enable_fsdp_float8_all_gather");
  arguments.emplace_back(prefix + "precompute_float8_dynamic_scale_for_fsdp");
  if (titan.has_force_recompute)
    arguments.emplace_back(prefix + "force_recompute_fp8_weight_in_bwd");
}

void add_mx_flags(const Installation& titan, const std::string& recipe,
                  std::vector<Word>& arguments) {
  const std::string torchao_name = recipe == "mxfp8" ? "mxfp8_cublas" : recipe;
  arguments.emplace_back("--model.converters=" + titan.mx_name);
  arguments.emplace_back(fmt::format("--{}.recipe_name={}", titan.mx_name,
                                     titan.takes_torchao_mx_names ? torchao_name : "mxfp8"));
}

/// Returns the sequence length, if it can be known without running Python.
std::optional<std::int64_t> known_length(const Value& options) {
  std::optional<std::int64_t> length =
      options["config"].is_null() ? std::optional(kStockLength) : std::nullopt;
  std::string line;
  for (const Word& word : words(options["extra_args"]))
    line += formats::replaced(formats::replaced(word.shown(), "-", "_"), "=", " ") + ' ';
  const auto given = scan::as_step(scan::field(line, "__training.max_context_length"));
  if (!given) return length;
  return formats::count_of(Value(*given).at(options["extra_args"].where()), 0);
}

/// Selects a config function. Settings that have no flag are passed in variables to a generated
/// module, which applies them to that function's config.
void select_function(const Installation& titan, const Value& options,
                     std::map<std::string, Word> adjustments, Training& training) {
  const Value& config = options["config"];
  std::string function = config.is_null() ? kStockConfig : config.text();
  if (function.ends_with(".toml")) {
    throw Error(config.where(),
                "this torchtitan reads no TOML, and would ignore " + config.quoted(),
                "name a config function, such as llama3_8b or MODULE:FUNCTION");
  }
  std::string module =
      titan.configuration == Configuration::python ? "llama3" : "torchtitan_recipes.models.llama3";
  if (const std::size_t colon = function.find(':'); colon != std::string::npos) {
    module = function.substr(0, colon);
    function.erase(0, colon + 1);
  }
  const std::string& recipe = options["recipe"].text();
  const bool scales_blocks = recipe == "mxfp8" || recipe == "nvfp4";
  if (recipe != "bf16")
    adjustments[scales_blocks ? "RUNBENCH_TITAN_BLOCK_RECIPE" : "RUNBENCH_TITAN_RECIPE"] = recipe;
  if (!adjustments.empty()) {
    training.env = std::move(adjustments);
    training.env["RUNBENCH_TITAN_BASE"] =
        std::exchange(module, kConfigModule) + ':' + std::exchange(function, "adjusted");
    training.files.push_back({fmt::format("{}.py", kConfigModule), kConfigModuleText});
    training.imports_from_run_dir = true;
  }
  if (scales_blocks) {
    module = kBlockScalingModule;
    training.files.push_back({module + ".py", kBlockScalingModuleText});
  }
  training.selectors = {{"MODULE", "--module", module}, {"CONFIG", "--config", function}};
}

}  // namespace

Training training_for(const Installation& titan, const Value& options) {
  check_recipe(titan, options["recipe"]);
  const std::string& recipe = options["recipe"].text();
  const std::string& steps = options["steps"].text();
  const Value& batch = options["batch_size"];

  Training training;
  std::map<std::string, Word> adjustments;
  if (titan.configuration == Configuration::python_only) {
    adjustments = {{"RUNBENCH_TITAN_STEPS", steps}, {"RUNBENCH_TITAN_BATCH_SIZE", batch.text()}};
    // This generation defaults to the model's whole context, 16 times that of the others.
    if (options["config"].is_null())
      adjustments["RUNBENCH_TITAN_LENGTH"] = std::to_string(kStockLength);
  } else {
    training.arguments.emplace_back("--training.steps=" + steps);
    if (!titan.batch_flag.empty()) {
      training.arguments.emplace_back(titan.batch_flag + '=' + batch.text());
    } else if (const auto length = known_length(options)) {
      training.arguments.emplace_back(
          fmt::format("--training.num_tokens_per_microbatch_per_dp_rank={}",
                      formats::count_of(batch, 1) * *length));
    } else {
      adjustments["RUNBENCH_TITAN_BATCH_SIZE"] = batch.text();
    }
    training.arguments.emplace_back(titan.compile_flag);
  }

  if (titan.configuration == Configuration::toml) {
    const Word file = toml_file(titan, options["config"], training);
    training.selectors = {{"CONFIG_FILE", "--job.config_file", file}};
    if (recipe.starts_with("mx")) {
      add_mx_flags(titan, recipe, training.arguments);
    } else if (recipe != "bf16") {
      add_float8_flags(titan, recipe, training.arguments);
    }
  } else {
    select_function(titan, options, std::move(adjustments), training);
  }
  const std::vector<Word> extra = words(options["extra_args"]);
  training.arguments.insert(training.arguments.end(), extra.begin(), extra.end());
  return training;
}

}  // namespace runbench::torchtitan
