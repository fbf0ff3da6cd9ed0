#include "preparation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/json.hpp"
#include "formats/text.hpp"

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

}  // namespace

bool needs_data(const Case& point) {
  return point.options["arguments"].find("training_data_path") == nullptr;
}

Word data_file(const Case& point) { return Word::result_dir() + "/data/" + cache_name(point); }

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

}  // namespace runbench::fms
