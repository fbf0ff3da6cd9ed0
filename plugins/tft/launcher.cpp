#include "launcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "runbench/plugin/warmup.hpp"
#include "timing.hpp"

namespace runbench::tft {
namespace fs = std::filesystem;
namespace {

/// `root` is TFT's directory or the top of DeepLearningExamples, and defaults to the working
/// directory.
Checkout find_checkout(const Value& root) {
  const fs::path directory = formats::find_project(
      {"NVIDIA's DeepLearningExamples", "PyTorch/Forecasting/TFT", "train.py"}, root);
  const std::string source = formats::read_text(directory / "train.py");
  return {
      .directory = directory,
      .takes_rank_flag =
          scan::contains(source, "'--local_rank'") || scan::contains(source, "\"--local_rank\""),
      .warmup = scan::contains(source, "[0, 1, 2, len(") ? kWarmupSince2023 : kWarmupBefore2023};
}

/// The flags of train.py that runbench must control, each with a hint of what to use instead.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kReservedFlags{{
    {"--dataset", "give runbench --dataset"},
    {"--batch_size", "give runbench --batch-size"},
    {"--use_amp", "give runbench --amp on"},
    {"--affinity", "give runbench --affinity"},
    {"--sample_data", "give runbench --sample-data"},
    {"--results", "each run gets a fresh directory under --out"},
    {"--log_file", "each run's directory holds its dllogger.json"},
}};

std::vector<Word> extra_arguments(const Value& given) {
  std::vector<Word> arguments = words(given);
  for (const Word& word : arguments) {
    const std::string name = formats::split(word.shown(), "=").front();
    for (const auto& [flag, instead] : kReservedFlags) {
      if (name.size() <= 2 || !flag.starts_with(name)) continue;  // argparse takes any prefix.
      throw Error(given.where(), fmt::format("runbench sets train.py's {} itself", flag),
                  std::string(instead));
    }
  }
  return arguments;
}

/// Validates the numbers of training and validation examples. Like train.py, it accepts `1e5`, and
/// -1 for all.
const Value::List& sample_sizes(const Value& given) {
  const auto is_size = [](const Value& size) {
    const double count = size.if_number().value_or(0);
    return count == -1 || (count >= 1 && count < 1e15);
  };
  const Value::List& sizes = given.list();
  if (sizes.size() == 2 && std::ranges::all_of(sizes, is_size)) return sizes;
  std::vector<std::string> found;
  for (const Value& size : sizes) found.push_back(size.text());
  throw Error(given.where(),
              fmt::format("option 'sample_data': expected two sizes, found '{}'",
                          formats::join(found, ",")),
              "give the training and validation examples, as in 100000,5000; -1 takes them all");
}

fs::path data_path(const Value& options) {
  return fs::path(options["data_root"].text()) / (options["dataset"].text() + "_bin");
}

constexpr const char* kWhyNotAuto = "TFT's average restarts its warm-up in each epoch";

Reading reading_of(const Value& options, const Checkout& checkout) {
  // The parser has no use for `needs_throughput`, but --reuse matches a stored plan by its text.
  const Value settings = Value::Map{{"warmup", checkout.warmup}, {"needs_throughput", true}};
  Reading reading{.parsers = {{"tft", settings}}, .logs = {"dllogger.json"}};
  choose_warmup(options, {.own = checkout.warmup, .why_not_auto = kWhyNotAuto}, reading);
  return reading;
}

/// Returns how many steps will be timed, or nothing if the whole data set is used.
std::optional<double> timed_steps_of(const Value& options, const Checkout& checkout) {
  const double samples = sample_sizes(options["sample_data"])[0].number();
  if (samples < 0) return std::nullopt;
  const double per_gpu = std::floor(samples / options["gpus"].number());
  const double steps = std::ceil(per_gpu / options["batch_size"].number());
  const ChosenWarmup chosen(reading_of(options, checkout).parsers.front().settings);
  const double untimed = chosen.steps().value_or(checkout.warmup) + 1.0;
  return std::max(steps - untimed, 0.0) * options["epochs"].number();
}

bool has_pytorch_2(const Context& context) {
  const auto package = context.find_python_package("torch");
  if (!package || !fs::is_regular_file(*package + "/version.py")) return false;
  const std::string source = formats::read_text(*package + "/version.py");
  const auto version = scan::field(formats::replaced(source, "\"", "'"), "__version__ = '");
  return version && version->value >= 2;
}

/// Only TFT's first release takes `--local_rank`, which torch.distributed.launch passes. PyTorch 2
/// passes `--local-rank` instead, which no release takes.
const char* launch_module(const Checkout& checkout, const Value& options, const Context& context) {
  if (!checkout.takes_rank_flag) return "torch.distributed.run";
  if (!has_pytorch_2(context)) return "torch.distributed.launch";
  if (options["affinity"].text() != "disabled" && options["gpus"].integer() > 1) {
    context.warn(
        "under PyTorch 2, this release of TFT gives every rank the CPU affinity of GPU 0; use a "
        "checkout from December 2021 or later, or --affinity disabled");
  }
  return "torch.distributed.run";
}

std::vector<Word> trainer_arguments(const Value& options) {
  std::vector<Word> argv;
  const auto add = [&](std::initializer_list<Word> more) { argv.insert(argv.end(), more); };
  const auto pass = [&](const std::string& name) { add({"--" + name, options[name].text()}); };
  const Value::List& samples = sample_sizes(options["sample_data"]);

  pass("dataset");
  add({"--data_path", data_path(options).string(), "--batch_size=" + options["batch_size"].text()});
  pass("lr");
  pass("epochs");
  add({"--sample_data", samples[0].text(), samples[1].text()});
  pass("seed");
  if (options["amp"].boolean()) add({"--use_amp"});
  pass("affinity");
  pass("clip_grad");
  add({"--results", Word::run_dir()});
  for (const Word& word : extra_arguments(options["extra_args"])) add({word});
  return argv;
}

}  // namespace

const Checkout& TftLauncher::checkout_at(const Value& root) {
  const std::string key = root.is_null() ? "" : root.text();
  if (!checkouts_.contains(key)) checkouts_.emplace(key, find_checkout(root));
  return checkouts_.at(key);
}

Value TftLauncher::defaults(const Value& /*options*/, const Context& context) {
  checkouts_.clear();
  Value::List gpus{1};
  for (const int count : {8, 16}) {
    if (count <= context.devices) gpus.emplace_back(count);
  }
  return Value::Map{{"options", Value::Map{{"gpus", gpus}}}};
}

Plan TftLauncher::setup(const std::vector<Case>& cases, const Context& context) {
  std::size_t untimed = 0;
  std::size_t barely_timed = 0;
  for (const Case& point : cases) {
    if (const fs::path data = data_path(point.options); !fs::exists(data / "train.bin")) {
      context.warn(fmt::format("'{}' holds no train.bin; name the prepared data with --data-root",
                               data.string()));
    }
    const Checkout& checkout = checkout_at(point.options["root"]);
    const double timed = timed_steps_of(point.options, checkout).value_or(kFewTimedSteps);
    if (timed < kFewTimedSteps) ++(timed == 0 ? untimed : barely_timed);
  }
  if (untimed > 0) {
    context.warn(fmt::format("{} will fail, with too few samples to time a step; {}",
                             formats::counted(untimed, "case"), kSampleMore));
  }
  if (barely_timed > 0) {
    context.warn(fmt::format("{} will time fewer than {} steps; {}",
                             formats::counted(barely_timed, "case"), kFewTimedSteps, kSampleMore));
  }
  return {};
}

Plan TftLauncher::plan(const Case& point, const Context& context) {
  const Value& options = point.options;
  const Checkout& checkout = checkout_at(options["root"]);
  Command command{.argv = {context.python, "-m", launch_module(checkout, options, context),
                           "--nproc_per_node=" + options["gpus"].text(), "train.py"},
                  .cwd = checkout.directory.string()};
  for (Word& word : trainer_arguments(options)) command.argv.push_back(std::move(word));
  // By default the launcher uses port 29500, which another job may hold.
  command.env["PET_MASTER_PORT"] = Word::port();
  // TFT's test phase loads its own checkpoint, which holds Python objects. From PyTorch 2.6 on,
  // torch.load refuses those by default.
  command.env["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1";

  return {.commands = {std::move(command)},
          .devices = formats::count_of(options["gpus"], 1),
          .reading = reading_of(options, checkout),
          .python = context.python};
}

/// A bare log may come from another model or from an evaluation, so it need not have a speed.
Reading TftLauncher::reading(const Value& options) {
  Reading reading{.parsers = {{"tft"}}, .metrics = {throughput_metric(false)}};
  choose_warmup(options, {.why_not_auto = kWhyNotAuto}, reading);
  return reading;
}

}  // namespace runbench::tft
