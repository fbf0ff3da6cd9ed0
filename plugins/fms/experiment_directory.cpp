#include "experiment_directory.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "metrics.hpp"
#include "names.hpp"
#include "runbench/plugin/parsing.hpp"

namespace runbench::fms {
namespace fs = std::filesystem;
namespace {

std::string if_present(const fs::path& file) { return fs::is_regular_file(file) ? file : ""; }

/// Returns null if the file is absent, or was cut short when the benchmark was killed.
Value map_in(const fs::path& file) {
  constexpr std::uintmax_t kMaxBytes = std::uintmax_t{16} << 20U;
  if (!fs::is_regular_file(file) || fs::file_size(file) > kMaxBytes) return {};
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  const std::optional<Value> document = scan::parse_json(text.str());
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

/// Returns the short name of a framework file. `pairs` holds a name, its file, a name, and so on.
std::string framework_of(const Value& file, const Value::List& pairs) {
  if (file.is_null()) return kNoFramework;
  for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) {
    if (pairs[i + 1] == file) return pairs[i].text();
  }
  return fs::path(file.text()).stem();
}

/// Maps each package's name to its version, or to its URL if it was installed from one.
Value packages_in(const fs::path& requirements) {
  static const RE2 pinned(R"(([^#-].*?)(?: @ |==)(.*?)\s*)", RE2::Latin1);
  Value packages = Value::Map();
  std::ifstream file(requirements);
  for (std::string line, name, version; std::getline(file, line);) {
    if (RE2::FullMatch(line, pinned, &name, &version)) packages.set(name, version);
  }
  return packages;
}

/// Returns the closing record as the Trainer printed it, from the copy in results.json.
std::string closing_record_in(const Value& summary) {
  std::string entries;
  for (const auto& [name, value] : summary.map()) {
    const bool is_figure = value.is_number() ? name != "num_gpus" : name.starts_with("train_");
    if (is_figure && value.if_number())
      entries += fmt::format("{}'{}': {}", entries.empty() ? "" : ", ", name, value.text());
  }
  return '{' + entries + '}';
}

/// Adds the memory that nvidia-smi sampled, and returns the GPU's name. A row is `timestamp, name,
/// index, 36000 MiB`. Any other row, such as one with `[N/A]`, is skipped.
std::string add_sampled_memory(const fs::path& file, Samples& out) {
  struct Usage {
    double first;
    double largest;
  };
  static const RE2 sample(R"([^,]+, *([^,]+), *([^,]+), *([\d.]+) MiB\s*)", RE2::Latin1);
  std::map<std::string, Usage> devices;
  std::string device_name;
  std::ifstream rows(if_present(file));
  double used = 0;
  for (std::string row, index; std::getline(rows, row);) {
    if (!RE2::FullMatch(row, sample, &device_name, &index, &used)) continue;
    Usage& usage = devices.try_emplace(index, Usage{used, used}).first->second;
    usage.largest = std::max(usage.largest, used);
  }
  if (devices.empty()) return {};

  double growth = 0;
  double largest = 0;
  for (const auto& [index, usage] : devices) {
    growth += usage.largest - usage.first;
    largest = std::max(largest, usage.largest);
  }
  out.describe(metric_named(kSampledMemory));
  out.add(kSampledMemory, {growth / static_cast<double>(devices.size())});
  out.describe({.name = "sampled_memory", .unit = "GiB", .detail = true});
  out.add("sampled_memory", {largest / kMibPerGib});
  return device_name;
}

}  // namespace

std::optional<SavedRuns> ExperimentParser::find_runs(const std::string& path) const {
  const fs::path root = path;
  const Value script = map_in(root / "script.json");
  const Value* frameworks = script.find("acceleration_framework_config_keypairs");
  if (frameworks == nullptr) return std::nullopt;

  SavedRuns found{.format = kBenchmarksFormat};
  if (const fs::path frozen = root / "requirements.txt"; fs::is_regular_file(frozen))
    found.provenance.edit("python").set("packages", packages_in(frozen));
  for (const auto& [number, name] : experiments_in(root)) {
    const fs::path directory = root / name;
    const Value summary = map_in(directory / "results.json");
    const std::string framework =
        framework_of(summary["acceleration_framework_config_file"], frameworks->list());
    found.runs.push_back({.path = directory,
                          .params = Value::Map{{"experiment", number},
                                               {"model", summary["model_name_or_path"]},
                                               {"framework_config", framework},
                                               {"gpus", summary["num_gpus"]}},
                          .log = if_present(directory / "stdout"),
                          .error_log = if_present(directory / "stderr"),
                          .was_started = summary["dry_run"] != true});
  }
  return found;
}

Value ExperimentParser::read_run(const SavedRun& run, Samples& out) {
  const fs::path directory = run.path;
  const Value summary = map_in(directory / "results.json");
  // The logs may have been deleted.
  if (!is_closed() && !summary["train_loss"].is_null()) parse(closing_record_in(summary), out);

  if (!is_closed() && summary.is_null()) {
    out.cut_short("the experiment has no closing record and no results.json");
  } else if (!is_closed()) {
    out.fail(FailureKind::no_metrics, "the trainer ended without a closing record",
             "it may have been killed; see the end of stderr");
  }

  Value settings = arguments_in(summary);
  settings.set("framework_config", run.params["framework_config"]);
  const std::string device = add_sampled_memory(directory / "gpu_memory_logs.csv", out);
  if (!device.empty()) settings.set("gpu_device_name", device);
  return settings;
}

/// results.json mixes the arguments, which are text, with the closing record.
Value ExperimentParser::arguments_in(const Value& summary) const {
  Value arguments = Value::Map();
  for (const auto& [name, value] : summary.map()) {
    const bool is_measured = has_logged(name) && name != "learning_rate";
    if (name == "num_gpus" || (value.is_string() && !is_measured)) arguments.set(name, value);
  }
  return arguments;
}

}  // namespace runbench::fms
