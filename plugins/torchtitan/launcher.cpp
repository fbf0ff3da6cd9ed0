#include "launcher.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "formats/tree.hpp"
#include "installation.hpp"
#include "runbench/plugin/scanner.hpp"
#include "runbench/plugin/warmup.hpp"
#include "training.hpp"

namespace runbench::torchtitan {
namespace fs = std::filesystem;
namespace {

constexpr int kDefaultGpus = 8;
constexpr int kStockLogInterval = 10;

/// The case option that tells whether the user chose the recipe.
constexpr const char* kRecipeWasChosen = "recipe_was_chosen";

/// run_train.sh does not quote its selectors, and until July 2025 did not quote its arguments, so
/// it would split or expand some values.
bool script_would_change_values(const Installation& titan, const Training& training) {
  const auto needs_quotes = [](const Word& word) {
    return word.empty() || std::ranges::any_of(word.parts(), [](const Word::Part& part) {
             return part.kind != Word::Kind::text ||
                    part.text.find_first_of(" \t\n*?[") != std::string::npos;
           });
  };
  return std::ranges::any_of(training.selectors, needs_quotes, &Training::Selector::value) ||
         (titan.run_script_splits_words && std::ranges::any_of(training.arguments, needs_quotes));
}

Command script_command(const Installation& titan, const Training& training, const std::string& gpus,
                       const Context& context) {
  const fs::path script = titan.root / "run_train.sh";
  Command command{.argv = {script.string()}, .env = {{"NGPU", gpus}}};
  if (::access(script.c_str(), X_OK) != 0) command.argv.insert(command.argv.begin(), "bash");
  for (const Training::Selector& selector : training.selectors)
    command.env[selector.variable] = selector.value;
  if (const fs::path python = context.python; python.has_parent_path()) {
    command.env["PATH"] =
        // The script's torchrun must come from the same environment.
        Word::prepended(python.parent_path().string(), "PATH");
  }
  return command;
}

std::vector<Word> rendezvous(int nodes) {
  if (nodes == 1) return {"--rdzv_backend", "c10d", "--rdzv_endpoint=localhost:0"};
  return {"--nnodes=" + std::to_string(nodes), "--node_rank=" + Word::node_rank(),
          "--master_addr=" + Word::master_addr(), "--master_port=" + Word::port()};
}

/// Starts torchrun as run_train.sh would. This is for a package without that script, for several
/// nodes, and for values that the script would change.
Command torchrun_command(const Training& training, const std::string& gpus, const Value& ranks,
                         const Context& context) {
  Command command{.argv = {"torchrun"}};
  if (context.python_given) command.argv = {context.python, "-m", "torch.distributed.run"};

  command.argv.emplace_back("--nproc_per_node=" + gpus);
  std::ranges::copy(rendezvous(context.nodes), std::back_inserter(command.argv));
  command.argv.insert(command.argv.end(),
                      {"--local-ranks-filter", ranks.is_null() ? "0" : ranks.text(), "--role",
                       "rank", "--tee", "3", "-m", "torchtitan.train"});
  for (const Training::Selector& selector : training.selectors)
    command.argv.insert(command.argv.end(), {selector.flag, selector.value});
  // PyTorch renamed the variable; each version ignores the name that it does not know.
  for (const char* name : {"PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"})
    command.env[name] = "expandable_segments:True";
  return command;
}

void check_step_count(const Value& options, int warmup, const Context& context) {
  const auto sets_interval = [](const Word& word) {
    return scan::contains(word.shown(), "metrics.log");
  };
  if (!options["config"].is_null() ||
      std::ranges::any_of(words(options["extra_args"]), sets_interval))
    return;
  const std::int64_t records = 1 + options["steps"].integer() / kStockLogInterval;
  if (records <= warmup) {
    throw Error(
        options[kWarmup].where(),
        fmt::format("a warm-up of {} logged steps leaves none to measure", warmup),
        fmt::format("torchtitan logs step 1 and then every tenth, which makes {} in this run; "
                    "lower --warmup, or raise --steps",
                    records));
  }
  if (records == 1) {
    context.warn(
        "torchtitan logs step 1 and then every tenth, so fewer than 10 steps give no throughput");
  }
}

Reading reading_of(const Value& options, bool forbids_quantising) {
  Value settings = Value::Map{{"recipe", options["recipe"]}};
  if (forbids_quantising && options["recipe"] == "bf16") settings.set("strict", true);
  Reading reading{.parsers = {{"torchtitan", std::move(settings)}}};
  const WarmupRule rule{.own = 1, .why_not_zero = "the first step includes compilation"};
  reading.warmup = choose_warmup(options, rule, reading).value_or(0);
  return reading;
}

}  // namespace

Value TitanLauncher::defaults(const Value& /*options*/, const Context& context) {
  return Value::Map{
      {"options", Value::Map{{"gpus", std::clamp(context.devices, 1, kDefaultGpus)}}}};
}

/// Records whether the user chose each case's recipe. A default has no source location, or has that
/// of a result directory's `suite.json`, which stores the defaults too.
std::vector<Case> TitanLauncher::expand(const std::vector<Case>& matrix,
                                        const Context& /*context*/) {
  const bool sweeps = std::ranges::any_of(matrix, [&](const Case& point) {
    return point.options["recipe"] != matrix.front().options["recipe"];
  });
  std::vector<Case> cases = matrix;
  for (Case& point : cases) {
    const fs::path source = point.options["recipe"].where().source;
    point.options.set(kRecipeWasChosen,
                      sweeps || (!source.empty() && source.filename() != "suite.json"));
  }
  return cases;
}

Plan TitanLauncher::plan(const Case& point, const Context& context) {
  const Value& options = point.options;
  const Installation titan = find_installation(options["root"], context);
  Training training = training_for(titan, options);
  Reading how_to_read = reading_of(options, options[kRecipeWasChosen] == true);
  check_step_count(options, how_to_read.warmup, context);

  const std::string& gpus = options["gpus"].text();
  const bool uses_script =
      titan.has_run_script && context.nodes == 1 && !script_would_change_values(titan, training);
  Command command = uses_script ? script_command(titan, training, gpus, context)
                                : torchrun_command(training, gpus, options["log_rank"], context);
  command.argv.insert(command.argv.end(), training.arguments.begin(), training.arguments.end());
  command.env.merge(training.env);
  if (!options["log_rank"].is_null()) command.env["LOG_RANK"] = options["log_rank"].text();
  if (titan.has_run_script) command.cwd = titan.root.string();

  Word search_path = training.imports_from_run_dir ? Word::run_dir() : Word();
  if (!titan.has_run_script && !options["root"].is_null())
    search_path += (search_path.empty() ? "" : ":") + titan.root.string();
  if (!search_path.empty()) command.env["PYTHONPATH"] = Word::prepended(search_path, "PYTHONPATH");

  return {.commands = {std::move(command)},
          .files = std::move(training.files),
          .devices = formats::count_of(options["gpus"], 1),
          .reading = std::move(how_to_read),
          .python = context.python};
}

Reading TitanLauncher::reading(const Value& options) { return reading_of(options, true); }

}  // namespace runbench::torchtitan
