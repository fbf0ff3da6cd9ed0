#include "arguments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/json.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "python_values.hpp"

namespace runbench::fms {
namespace {

constexpr const char* kHelperName = "runbench_fms_prepare.py";
constexpr const char* kHelperText =
#include "runbench_fms_prepare.py.inc"
    ;

bool tokenizes(const Value& processing) {
  return !processing["tokenize"].is_null() && processing["tokenize"].boolean();
}

/// Returns the name that the checkout's BenchmarkDataset gives the file.
std::string cache_name(const Case& point) {
  const Value& processing = point.options["data_processing"];
  const bool has_template =
      processing["chat_template"].is_scalar() && processing["chat_template"] != "";
  if (!tokenizes(processing) && !has_template) return "cache_all.json";
  return "cache_" + formats::join(formats::split(point.params["model"].text(), "/-"), "_") +
         ".json";
}

/// Returns everything that decides the contents of the case's data file.
Value recipe_of(const Case& point) {
  const Value& processing = point.options["data_processing"];
  const bool masks_by_argument = tokenizes(processing) && processing["response_template"].is_null();
  return Value::Map{
      {"data_processing", processing.map()},
      {"response_template",
       masks_by_argument ? point.options["arguments"]["response_template"] : Value()}};
}

/// Returns false if the scenario or the defaults have their own `training_data_path`.
bool needs_data(const Case& point) {
  return point.options["arguments"].find("training_data_path") == nullptr;
}

Word data_file(const Case& point) { return Word::result_dir() + "/data/" + cache_name(point); }

/// Maps the name of each data file to its `{model, recipe}`.
Value data_requests(const std::vector<Case>& cases) {
  Value requests = Value::Map();
  for (const Case& point : cases) {
    if (!needs_data(point)) continue;
    const std::string name = cache_name(point);
    const Value recipe = recipe_of(point);
    if (requests[name].is_null()) {
      requests.set(name, Value::Map{{"model", point.params["model"]}, {"recipe", recipe}});
    } else if (requests[name]["recipe"] != recipe) {
      throw Error(
          recipe["response_template"].where(),
          fmt::format("scenario {} needs other data in {} than an earlier one",
                      point.params["scenario"].quoted(), name),
          "give them the same 'response_template' and 'data_processing', or run them apart");
    }
  }
  return requests;
}

constexpr const char* kDeviceBatch = "per_device_train_batch_size";
constexpr const char* kAccumulation = "gradient_accumulation_steps";
constexpr int kDefaultSequenceLength = 4096;

/// The scenario fixes the batch of a device or the accumulation, and the other one follows.
struct Batch {
  bool fixes_device_batch;
  std::int64_t fixed;
  std::int64_t derived;
  std::int64_t gpus;

  std::int64_t effective() const { return gpus * fixed * derived; }
};

Batch batch_of(const Case& point) {
  const Value& options = point.options;
  const Value& device_batch = options["arguments"][kDeviceBatch];
  const Value& accumulation = options["arguments"][kAccumulation];
  if (device_batch.is_null() == accumulation.is_null()) {
    throw Error(
        device_batch.is_null() ? accumulation.where() : device_batch.where(),
        fmt::format("scenario {} has {} of '{}' and '{}'", point.params["scenario"].quoted(),
                    device_batch.is_null() ? "neither" : "both", kDeviceBatch, kAccumulation),
        "set exactly one of them, since the other follows from the effective batch size; null "
        "cancels a default");
  }
  const bool fixes_batch = !device_batch.is_null();
  const Value& fixed = fixes_batch ? device_batch : accumulation;
  if (fixed.integer() < 1) {
    throw Error(
        fixed.where(),
        fmt::format("{} is {}", fixes_batch ? kDeviceBatch : kAccumulation, fixed.integer()),
        "make it 1 or more");
  }
  const std::int64_t factor = formats::count_of(fixed, 1);
  const std::int64_t gpus = formats::count_of(options["gpus"], 1);
  const std::int64_t wanted = formats::count_of(options[kEffectiveBatch], 1);
  // Upstream does not divide by the accumulation, and existing references were made that way.
  const bool divides = fixes_batch || options["exact_batch"].boolean();
  const std::int64_t derived = wanted / gpus / (divides ? factor : 1);
  return {fixes_batch, factor, std::max<std::int64_t>(derived, fixes_batch ? 1 : 0), gpus};
}

/// Returns the argument that makes up the effective batch size, which the scenario left open.
Value::Member batch_argument(const Case& point, const Context& context) {
  const Batch batch = batch_of(point);
  const Value& wanted = point.options[kEffectiveBatch];
  const std::string asked = fmt::format("scenario {}: an effective batch size of {} on {}",
                                        point.params["scenario"].quoted(), wanted.text(),
                                        formats::counted(batch.gpus, "GPU"));
  if (batch.derived == 0) {
    throw Error(wanted.where(),
                fmt::format("{} gives a batch size of 0 on each ({})", asked, kDeviceBatch),
                "raise --effective-batch-size, or leave the case out with --only or 'exclude'");
  }
  if (batch.effective() != wanted.integer()) {
    const std::string mismatch = fmt::format("{} becomes {}", asked, batch.effective());
    const std::string hint = fmt::format("use a multiple of {}", batch.gpus * batch.fixed);
    if (point.options["exact_batch"].boolean()) throw Error(wanted.where(), mismatch, hint);
    context.warn(
        fmt::format("{}, as with benchmark.py, and the case is named for {}; to avoid that, "
                    "{} with --exact-batch",
                    mismatch, batch.effective(), hint));
  }
  return {batch.fixes_device_batch ? kAccumulation : kDeviceBatch, batch.derived};
}

/// Returns the option's value, or the fallback. Warns if the scenario overrides that option.
Value overridable_option(const Case& point, const std::string& name, const Value& fallback,
                         const Context& context) {
  const Value& given = point.options[name];
  if (given.is_null()) return fallback;
  if (point.options["arguments"].find(name) != nullptr) {
    context.warn(fmt::format("scenario {} sets {} itself, so the option does not apply to it",
                             point.params["scenario"].quoted(), name));
  }
  return given;
}

}  // namespace

Plan preparation(const std::vector<Case>& cases, const Command& base, const Context& context) {
  const Value& options = cases.front().options;
  Plan plan;
  const auto add_command = [&](const char* name, const std::vector<Word>& arguments) {
    Command& command = plan.commands.emplace_back(base);
    command.name = name;
    command.argv = {context.python, Word::run_dir() + "/" + kHelperName, name};
    command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  };

  if (options["preload"].boolean()) {
    std::vector<Word> models;
    for (const Case& point : cases) {
      const Word model = point.params["model"].text();
      if (std::ranges::count(models, model) == 0) models.push_back(model);
    }
    add_command("preload", models);
  }
  if (const Value requests = data_requests(cases); !requests.map().empty()) {
    plan.files.push_back({"data.json", formats::to_json(requests)});
    add_command(options["reuse_data"].boolean() ? "reuse" : "prepare",
                {Word::run_dir() + "/data.json", Word::result_dir() + "/data"});
  }
  if (!plan.commands.empty()) plan.files.push_back({kHelperName, kHelperText});
  return plan;
}

std::optional<std::int64_t> effective_batch_size(const Case& point) {
  try {
    const std::int64_t size = batch_of(point).effective();
    if (size > 0 && !point.options["exact_batch"].boolean()) return size;
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // The case may be excluded. If it is not, planning it reports the error.
  }
}

std::vector<Argument> trainer_arguments(const Case& point, const Context& context) {
  Value values = Value::Map{
      {"model_name_or_path", point.params["model"]},
      {"packing", overridable_option(point, "packing", true, context)},
      {"max_seq_len", overridable_option(point, "max_seq_len", kDefaultSequenceLength, context)},
      {"training_data_path", {}}};
  for (const auto& [name, value] : point.options["arguments"].map()) values.set(name, value);
  const auto [batch_name, batch] = batch_argument(point, context);
  for (const char* appended : {batch_name.c_str(), "output_dir", "skip_memory_metrics"})
    values.erase(appended);
  values.set(batch_name, batch);

  std::vector<Argument> arguments;
  for (const auto& [name, value] : values.map()) {
    if (name == "training_data_path" && needs_data(point))
      arguments.push_back({name, {data_file(point)}});
    if (value.is_null()) continue;
    Argument& argument = arguments.emplace_back(Argument{name});
    for (const Value& item : formats::as_list(value)) argument.words.emplace_back(python_str(item));
  }
  const std::string& memory = point.options["memory_logging"].text();
  arguments.push_back({"output_dir", {Word::run_dir() + "/hf"}});
  arguments.push_back(
      {"skip_memory_metrics", {python_str(memory != "all" && memory != "huggingface")}});
  return arguments;
}

Value settings_of(const std::vector<Argument>& arguments, const std::vector<Word>& extra) {
  std::vector<Argument> all = arguments;
  for (const Word& word : extra) {
    const std::string text = word.shown();
    if (text.starts_with("--")) {
      const std::size_t equals = text.find('=');
      all.push_back({formats::replaced(text.substr(0, equals).substr(2), "-", "_")});
      if (equals != std::string::npos) all.back().words.emplace_back(text.substr(equals + 1));
    } else {
      all.back().words.push_back(word);
    }
  }
  Value settings = Value::Map();
  for (const auto& [name, words] : all) {
    std::vector<std::string> texts;
    for (const Word& word : words) texts.push_back(word.shown());
    settings.set(name, texts.empty() ? "True" : formats::join(texts, " "));
  }
  return settings;
}

}  // namespace runbench::fms
