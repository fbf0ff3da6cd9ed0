#include "scenarios.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "names.hpp"
#include "python_values.hpp"

namespace runbench::fms {
namespace fs = std::filesystem;
namespace {

constexpr const char* kBenchmarks = "scripts/benchmarks";
/// This is spelt as in benchmark.py, so that both give a job the same environment.
constexpr const char* kConfigurations = "scripts/benchmarks/../../sample-configurations";

std::vector<std::string> yaml_files_in(const fs::path& directory) {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    if (entry.path().extension() == ".yaml") names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

/// A file may have keys of its own, such as notes and anchors, so only likely typos are refused.
void refuse_misspelt_keys(const Value& map, const std::vector<std::string>& known) {
  for (const auto& [key, member] : map.map()) {
    if (std::ranges::count(known, key) > 0) continue;
    if (const auto meant = formats::closest(key, known); meant && map.find(*meant) == nullptr)
      throw Error(member.where(), "unknown key '" + key + "'", "did you mean '" + *meant + "'?");
  }
}

std::vector<std::string> scenario_names(const Value& document, const std::string& file) {
  if (!document.is_map() || !document["scenarios"].is_list()) {
    throw Error(Location{file, document.where().line}, "this file has no list of 'scenarios'",
                "each item of that list has a 'name' and 'arguments'");
  }
  std::vector<std::string> names;
  for (const Value& scenario : document["scenarios"].list()) {
    if (!scenario.is_map() || !scenario["name"].is_scalar())
      throw Error(scenario.where(), "this scenario has no 'name'", "start it with '- name: NAME'");
    refuse_misspelt_keys(scenario, {"name", "arguments", "framework_config", "slow"});
    names.push_back(scenario["name"].text());
  }
  return names;
}

/// Returns no names for `none`, which selects every scenario that is not slow.
std::vector<std::string> wanted_names(const Value& filter, const std::vector<std::string>& known,
                                      const std::string& file) {
  std::vector<std::string> wanted;
  for (const Value& item : filter.list()) {
    for (std::string& name : formats::split_list(item.text(), ", "))
      wanted.push_back(std::move(name));
  }
  if (wanted == std::vector<std::string>{"none"}) return {};
  if (wanted.empty())
    throw Error(filter.where(), "the filter is empty", "name scenarios, or give 'none' for all");
  for (const std::string& name : wanted) {
    if (std::ranges::count(known, name) > 0) continue;
    throw Error(filter.where(), fmt::format("'{}' has no scenario '{}'", file, name),
                formats::suggest(name, known) + " (--filter none runs all that are not slow)");
  }
  return wanted;
}

Value::List models_of(const Value& scenario) {
  const Value& given = scenario["arguments"]["model_name_or_path"];
  Value::List models = formats::as_list(given);
  if (models.empty()) {
    throw Error(scenario.where(), "scenario " + scenario["name"].quoted() + " names no model",
                "list 'model_name_or_path' under its 'arguments'");
  }
  return models;
}

/// A null item stands for no acceleration.
Value::List frameworks_of(const Value& scenario) {
  const Value& given = scenario["framework_config"];
  if (!given.is_list()) return {given};
  if (given.list().empty()) {
    throw Error(given.where(), "'framework_config' is an empty list, so nothing would run",
                "remove it to run without acceleration");
  }
  return given.list();
}

Value merged_arguments(Value defaults, const Value& own) {
  for (const auto& [name, value] : own.map()) {
    defaults.erase(name);
    defaults.set(name, value);
  }
  defaults.erase("model_name_or_path");
  return defaults;
}

void add_variants(const Value& scenario, const Value& defaults, const Checkout& checkout,
                  std::vector<Variant>& variants) {
  const Value arguments = merged_arguments(defaults, scenario["arguments"]);
  for (const Value& model : models_of(scenario)) {
    for (const Value& framework : frameworks_of(scenario)) {
      Variant variant{scenario["name"].text(), model.text(), kNoFramework, {}, arguments};
      if (!framework.is_null()) {
        variant.framework = framework.text();
        variant.framework_file = checkout.framework_file(framework);
      }
      const auto is_duplicate = [&](const Variant& other) {
        return other.scenario == variant.scenario && other.model == variant.model &&
               other.framework == variant.framework;
      };
      if (std::ranges::any_of(variants, is_duplicate)) {
        throw Error(scenario.where(),
                    fmt::format("scenario '{}' lists '{}' with framework config '{}' twice",
                                variant.scenario, variant.model, variant.framework),
                    "give each scenario its own name; to run a case again, use --repeat");
      }
      variants.push_back(std::move(variant));
    }
  }
}

}  // namespace

Checkout::Checkout(const Value& root)
    : root_(root.is_null() ? fs::current_path() : fs::path(root.text())) {
  if (fs::is_directory(root_ / kBenchmarks)) return;
  throw Error(root.where(),
              fmt::format("'{}' is not an fms-acceleration checkout: {}", root_.string(),
                          fs::exists(root_) ? "it has no scripts/benchmarks" : "it does not exist"),
              "run from the root of the checkout, or name it with --root");
}

fs::path Checkout::find(const Value& name) const {
  const fs::path benchmarks = root_ / kBenchmarks;
  const fs::path stock = benchmarks / name.text();
  const fs::path own = formats::path_of(name);
  const bool is_bare = !fs::path(name.text()).has_parent_path();
  const bool is_default = name.where().source.empty();
  if (is_bare && !is_default && fs::is_regular_file(stock) && fs::is_regular_file(own) &&
      !fs::equivalent(stock, own)) {
    throw Error(
        name.where(),
        fmt::format("{} could be '{}' or '{}'", name.quoted(), own.string(), stock.string()),
        fmt::format("write './{}' for the first, or the whole path of the second", name.text()));
  }
  for (const fs::path& path : {is_bare ? stock : own, own, stock, root_ / name.text()}) {
    if (fs::is_regular_file(path)) return path.lexically_normal();
  }
  throw Error(
      name.where(),
      fmt::format("there is no file {}, here or in '{}'", name.quoted(), benchmarks.string()),
      formats::suggest(name.text(), yaml_files_in(benchmarks)));
}

std::string Checkout::from_root(const fs::path& path) const {
  const fs::path relative = path.lexically_relative(root_);
  return formats::stays_inside(relative) ? relative : path;
}

fs::path Checkout::framework_file(const Value& shortname) const {
  const Value contents = read_pyyaml(root_ / "sample-configurations/CONTENTS.yaml");
  std::vector<std::string> known;
  const Value* filename = nullptr;
  for (const Value& entry : contents["framework_configs"].list()) {
    if (!entry["shortname"].is_scalar() || !entry["filename"].is_scalar())
      throw Error(entry.where(), "a framework config needs a 'shortname' and a 'filename'");
    known.push_back(entry["shortname"].text());
    if (known.back() == shortname.text()) filename = &entry["filename"];
  }
  if (filename == nullptr) {
    throw Error(shortname.where(),
                "sample-configurations/CONTENTS.yaml has no framework config " + shortname.quoted(),
                formats::suggest(shortname.text(), known));
  }
  fs::path file = root_ / kConfigurations / filename->text();
  if (!fs::is_regular_file(file)) {
    throw Error(filename->where(), "sample-configurations has no file " + filename->quoted(),
                "generate the files with 'tox -e gen-configs'");
  }
  return file;
}

Scenarios read_scenarios(const Value& options) {
  const Checkout checkout(options["root"]);
  const std::string file = checkout.find(options["scenarios"]);
  const Value document = read_pyyaml(file);
  const Value defaults = read_pyyaml(checkout.find(options["defaults"]));
  const auto wanted = wanted_names(options["filter"], scenario_names(document, file), file);

  Scenarios found{.data_processing = document["data_processing"]};
  refuse_misspelt_keys(document, {"data_processing"});
  refuse_misspelt_keys(found.data_processing,
                       {"dataset_name", "dataset_split", "formatting", "tokenize", "input_field",
                        "dataset_text_field", "chat_template", "response_template",
                        "response_field", "additional_dataset_kwargs"});
  for (const Value& scenario : document["scenarios"].list()) {
    const bool is_selected = wanted.empty()
                                 ? scenario["slow"].is_null() || !scenario["slow"].boolean()
                                 : std::ranges::count(wanted, scenario["name"].text()) > 0;
    if (is_selected) add_variants(scenario, defaults, checkout, found.variants);
  }
  if (found.variants.empty()) {
    throw Error(document["scenarios"].where(), "this file has no scenario that is not slow",
                "name a slow one with --filter");
  }
  return found;
}

}  // namespace runbench::fms
