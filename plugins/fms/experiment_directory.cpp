#include "experiment_directory.hpp"

#include <map>

#include "checkout.hpp"
#include "columns.hpp"
#include "experiment_logs.hpp"
#include "formats/files.hpp"
#include "formats/json.hpp"
#include "requirements.hpp"

namespace runbench::fms {
namespace fs = std::filesystem;
namespace {

/// Null for a file that is absent, or was cut short when the benchmark was killed.
Value map_in(const fs::path& file) {
  if (!fs::is_regular_file(file)) return {};
  const std::optional<Value> document = formats::parse_json_prefix(formats::read_text(file));
  return document && document->is_map() ? *document : Value();
}

std::map<std::int64_t, std::string> experiments_in(const fs::path& root) {
  std::map<std::int64_t, std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(root)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with("exp_") || !entry.is_directory()) continue;
    if (const auto number = scan::as_step(scan::number(name.substr(4)))) names[*number] = name;
  }
  return names;
}

/// `pairs` is flat: a name, its file, a name, and so on.
std::string framework_of(const Value& file, const Value::List& pairs) {
  if (file.is_null()) return kNoFramework;
  for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) {
    if (pairs[i + 1] == file) return pairs[i].text();
  }
  return fs::path(file.text()).stem();
}

/// results.json mixes the arguments, which are text, with the closing record.
Value arguments_in(const Value& summary, const Figures& measured) {
  Value arguments = Value::Map();
  for (const auto& [name, value] : summary.map()) {
    const bool is_measured = measured.contains(name) && name != "learning_rate";
    if (name == "num_gpus" || (value.is_string() && !is_measured)) arguments.set(name, value);
  }
  return arguments;
}

}  // namespace

std::optional<Results> read_experiment_directory(const fs::path& root) {
  const Value script = map_in(root / "script.json");
  const Value* frameworks = script.find("acceleration_framework_config_keypairs");
  if (frameworks == nullptr) return std::nullopt;

  Results results{.plugin = kPluginName,
                  .origin = kBenchmarksFormat,
                  .columns = {"throughput", "peak_memory", "loss"},
                  .gates = default_gates()};
  if (const fs::path frozen = root / "requirements.txt"; fs::is_regular_file(frozen))
    results.provenance.edit("python").set("packages",
                                          parse_requirements(formats::read_text(frozen)));

  for (const auto& [number, name] : experiments_in(root)) {
    const Value summary = map_in(root / name / "results.json");
    Experiment experiment = read_experiment(root / name, summary);
    Value settings = arguments_in(summary, experiment.run.metrics);
    settings.set("framework_config",
                 framework_of(summary["acceleration_framework_config_file"], frameworks->list()));
    if (!experiment.device.empty()) settings.set("gpu_device_name", experiment.device);
    results.cases.push_back(
        {.params = Value::Map{{"experiment", number},
                              {"model", settings["model_name_or_path"]},
                              {"framework_config", settings["framework_config"]},
                              {"gpus", settings["num_gpus"]}},
         .settings = settings,
         .runs = {std::move(experiment.run)}});
  }
  return results;
}

}  // namespace runbench::fms
