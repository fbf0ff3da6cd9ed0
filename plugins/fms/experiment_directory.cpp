#include "experiment_directory.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "formats/files.hpp"
#include "formats/json.hpp"
#include "formats/text.hpp"
#include "metrics.hpp"
#include "names.hpp"

namespace runbench::fms {
namespace fs = std::filesystem;
namespace {

/// Returns null if the file is absent, or was cut short when the benchmark was killed.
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

std::string if_present(const fs::path& file) { return fs::is_regular_file(file) ? file : ""; }

/// Returns the short name of a framework file. `pairs` holds a name, its file, a name, and so on.
std::string framework_of(const Value& file, const Value::List& pairs) {
  if (file.is_null()) return kNoFramework;
  for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) {
    if (pairs[i + 1] == file) return pairs[i].text();
  }
  return fs::path(file.text()).stem();
}

/// Maps each package's name to its version, or to its URL if it was installed from one.
Value parse_requirements(std::string_view text) {
  Value packages = Value::Map();
  for (const std::string& line : formats::split_list(text, "\r\n")) {
    if (line.starts_with('#') || line.starts_with('-')) continue;
    for (const std::string_view mark : {" @ ", "=="}) {
      const std::size_t at = line.find(mark);
      if (at == std::string::npos) continue;
      packages.set(line.substr(0, at), line.substr(at + mark.size()));
      break;
    }
  }
  return packages;
}

/// Returns the closing record as the Trainer printed it, from the copy in results.json.
std::string closing_record_in(const Value& summary) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : summary.map()) {
    const bool is_figure = value.is_number() ? name != "num_gpus" : name.starts_with("train_");
    if (is_figure && value.if_number())
      entries.push_back(fmt::format("'{}': {}", name, value.text()));
  }
  return '{' + formats::join(entries, ", ") + '}';
}

/// The trainer catches every exception, logs it and exits. One may follow the closing record, as
/// when the model cannot be saved.
bool shows_trainer_exception(const std::string& error_log) {
  static const RE2 logged(R"(sft_trainer\.py.*Traceback \(most recent call last\))", RE2::Latin1);
  return !error_log.empty() && RE2::PartialMatch(formats::read_tail(error_log), logged);
}

/// Adds the memory that nvidia-smi sampled, and returns the GPU's name. A row is `timestamp, name,
/// index, 36000 MiB`. Any other row, such as one with `[N/A]`, is skipped.
std::string add_sampled_memory(const fs::path& file, Samples& out) {
  struct Usage {
    double first;
    double largest;
  };
  if (!fs::is_regular_file(file)) return {};
  std::map<std::string, Usage> devices;
  std::string device_name;
  for (const std::string& row : formats::split_list(formats::read_text(file), "\r\n")) {
    const std::vector<std::string> cells = formats::split_list(row, ",");
    if (cells.size() != 4 || !cells[3].ends_with(" MiB")) continue;
    const auto used = scan::number(formats::replaced(cells[3], " MiB", ""));
    if (!used) continue;
    Usage& usage = devices.try_emplace(cells[2], Usage{used->value, used->value}).first->second;
    usage.largest = std::max(usage.largest, used->value);
    device_name = cells[1];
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
    found.provenance.edit("python").set("packages", parse_requirements(formats::read_text(frozen)));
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

  if (is_closed()) {
    if (shows_trainer_exception(run.error_log))
      out.cut_short("the trainer ended with an exception");
  } else if (summary.is_null()) {
    out.cut_short("the experiment has no closing record and no results.json");
  } else {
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
