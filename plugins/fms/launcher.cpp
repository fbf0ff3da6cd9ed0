#include "launcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "arguments.hpp"
#include "formats/files.hpp"
#include "formats/json.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "names.hpp"
#include "runbench/plugin/warmup.hpp"
#include "scenarios.hpp"

namespace runbench::fms {
namespace {

constexpr const char* kFrameworkVariable = "ACCELERATION_FRAMEWORK_CONFIG_FILE";

Case case_of(const Case& point, const Variant& variant, const Value& data_processing) {
  Case expanded{.params = Value::Map{{"scenario", variant.scenario},
                                     {"model", variant.model},
                                     {"framework_config", variant.framework}},
                .options = point.options};
  for (const auto& [name, value] : point.params.map()) expanded.params.set(name, value);
  expanded.options.set("arguments", variant.arguments);
  expanded.options.set("framework_file", variant.framework_file);
  expanded.options.set("data_processing", data_processing);
  return expanded;
}

/// Names the case after the batch size that it trains with. Several requested sizes may give the
/// same real one, and upstream runs them all, so the requested size also stays in the name.
void name_for_real_batch(Case& point) {
  const auto size = effective_batch_size(point);
  if (!size || *size == point.options[kEffectiveBatch].integer()) return;
  const Value requested = point.params[kEffectiveBatch];
  point.params.set(kEffectiveBatch, *size);
  point.params.set("requested_batch_size", requested);
}

Command command_in(const Checkout& checkout) {
  return {.env = {{"PYTHONPATH", Word::prepended(".", "PYTHONPATH")}},
          .cwd = checkout.root().string()};
}

/// Returns the words that come before the trainer's own arguments.
std::vector<Word> launch_words(const Value& options, const Checkout& checkout,
                               const Context& context) {
  if (options["gpus"].integer() == 1) return {context.python, "-m", "tuning.sft_trainer"};
  std::vector<Word> argv{"accelerate", "launch"};
  if (context.python_given) argv = {context.python, "-m", "accelerate.commands.launch"};
  argv.insert(argv.end(),
              {"--config_file", checkout.from_root(checkout.find(options["accelerate_config"])),
               "--num_processes=" + options["gpus"].text(), "--main_process_port=" + Word::port(),
               "-m", "tuning.sft_trainer"});
  return argv;
}

/// Without fms_acceleration the trainer ignores the file, and its figures would have a wrong name.
/// The set-up may still install that package, so this returns a command that checks for it first.
std::vector<Command> set_framework(Command& command, const std::string& file,
                                   const Context& context) {
  if (file.empty()) {
    command.unset.emplace_back(kFrameworkVariable);
    return {};
  }
  command.env[kFrameworkVariable] = file;
  if (context.find_python_package("fms_acceleration")) return {};
  context.warn(fmt::format(
      "'{}' has no fms_acceleration package, without which the trainer ignores framework configs",
      context.python));
  // If this Python cannot train at all, the trainer gets another, as in a container.
  if (!context.find_python_package("transformers")) return {};
  return {{.name = "check-framework", .argv = {context.python, "-c", "import fms_acceleration"}}};
}

/// Refuses arguments that are part of a case's name, and an output directory, from which the
/// trainer would resume another case.
std::vector<Word> extra_arguments(const Value& given) {
  std::vector<Word> arguments = words(given);
  for (const Word& word : arguments) {
    const std::string flag = formats::split(word.shown(), "=").front();
    for (const char* name : {"model_name_or_path", "per_device_train_batch_size",
                             "gradient_accumulation_steps", "output_dir"}) {
      if (flag.starts_with("--") && formats::replaced(flag.substr(2), "-", "_") == name) {
        throw Error(given.where(), fmt::format("runbench sets the trainer's {} itself", flag),
                    "use a scenario, --effective-batch-size or --out");
      }
    }
  }
  return arguments;
}

/// The records of steps have the tokens and the time so far only if the Trainer is asked for them.
void count_tokens(std::vector<Argument>& arguments) {
  const std::string name = "include_num_input_tokens_seen";
  if (std::ranges::count(arguments, name, &Argument::name) == 0)
    arguments.push_back({name, {"True"}});
}

/// Returns copies of the files that the command refers to. They are part of the plan, so a change
/// to one of them makes a stored result out of date.
std::vector<Plan::File> inputs_of(const Value& options, const Checkout& checkout) {
  std::vector<Plan::File> files{
      {"inputs/data_processing.json", formats::to_json(options["data_processing"])}};
  const auto add = [&](const char* name, const std::filesystem::path& file) {
    if (std::filesystem::is_regular_file(file)) files.push_back({name, formats::read_text(file)});
  };
  add("inputs/framework.yaml", options["framework_file"].text());
  if (options["gpus"].integer() > 1)
    add("inputs/accelerate.yaml", checkout.find(options["accelerate_config"]));
  return files;
}

}  // namespace

Value FmsLauncher::defaults(const Value& options, const Context& context) {
  const Value gpus = context.devices > 1 ? Value::List{1, 2} : Value::List{1};
  Value suite = Value::Map{
      {"options", Value::Map{{"gpus", gpus}}}, {"out", options["result_dir"]}, {"timeout", "12h"}};
  for (const char* key : {"reuse", "dry_run"}) {
    if (options[key] == true) suite.set(key, true);
  }
  const Value& memory = options["memory_logging"];
  if (memory == "huggingface" || memory == "none") suite.set("telemetry", false);
  return suite;
}

std::vector<Case> FmsLauncher::expand(const std::vector<Case>& matrix, const Context& /*context*/) {
  std::multimap<std::size_t, Case> by_variant;  // The matrix varies fastest.
  for (const Case& point : matrix) {
    const auto [variants, data_processing] = read_scenarios(point.options);
    for (std::size_t i = 0; i < variants.size(); ++i)
      by_variant.emplace(i, case_of(point, variants[i], data_processing));
  }
  std::vector<Case> cases;
  for (auto& [index, expanded] : by_variant)
    name_for_real_batch(cases.emplace_back(std::move(expanded)));
  return cases;
}

Plan FmsLauncher::setup(const std::vector<Case>& cases, const Context& context) {
  return preparation(cases, command_in(Checkout(cases.front().options["root"])), context);
}

Plan FmsLauncher::plan(const Case& point, const Context& context) {
  const Value& options = point.options;
  const Checkout checkout(options["root"]);
  Reading how_to_read = reading(options);
  std::vector<Argument> arguments = trainer_arguments(point, context);
  if (ChosenWarmup(how_to_read.parsers.front().settings).steps()) count_tokens(arguments);
  const std::vector<Word> extra = extra_arguments(options["extra_args"]);

  Command command = command_in(checkout);
  command.argv = launch_words(options, checkout, context);
  for (const Argument& argument : arguments) {
    command.argv.emplace_back("--" + argument.name);
    command.argv.insert(command.argv.end(), argument.words.begin(), argument.words.end());
  }
  command.argv.insert(command.argv.end(), extra.begin(), extra.end());
  // By default the trainer writes this file into the checkout.
  command.env["TERMINATION_LOG_FILE"] = Word::run_dir() + "/error.log";
  // Either of these would replace the whole command line.
  command.unset = {"SFT_TRAINER_CONFIG_JSON_PATH", "SFT_TRAINER_CONFIG_JSON_ENV_VAR"};
  std::vector<Command> commands = set_framework(command, options["framework_file"].text(), context);

  Value settings = settings_of(arguments, extra);
  settings.set("framework_config", point.params["framework_config"]);
  settings.set("num_gpus", options["gpus"]);
  commands.push_back(std::move(command));
  return {.commands = std::move(commands),
          .files = inputs_of(options, checkout),
          .devices = formats::count_of(options["gpus"], 1),
          .reading = std::move(how_to_read),
          .settings = std::move(settings),
          .python = context.python};
}

Reading FmsLauncher::reading(const Value& options) {
  Reading reading{.parsers = {{kPluginName}}};
  choose_warmup(options,
                {.own = 0, .why_not_auto = "the Trainer logs totals, and no speed for each step"},
                reading);
  return reading;
}

}  // namespace runbench::fms
