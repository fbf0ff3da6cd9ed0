#include "store/sources.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "formats/warmup.hpp"
#include "logs/error_rules.hpp"
#include "measure/aggregate.hpp"
#include "measure/bare_log.hpp"
#include "measure/metrics.hpp"
#include "measure/outcome.hpp"
#include "measure/training_check.hpp"
#include "runbench/plugin/scanner.hpp"
#include "store/directory_lock.hpp"
#include "store/result_directory.hpp"
#include "store/run_reader.hpp"
#include "suite/gates.hpp"
#include "suite/matrix.hpp"
#include "suite/options.hpp"
#include "system/secrets.hpp"

namespace runbench::store {
namespace fs = std::filesystem;
namespace {

Reading reading_for(const loader::LoadedPlugin& plugin, const Value& document,
                    loader::Catalog& catalog) {
  Reading reading = plugin.reading(suite::options_for_reading(plugin.description(), document));
  measure::default_to_own_parser(reading, plugin);
  if (reading.parsers.empty())
    throw Error(fmt::format("plugin '{}' has no log parser", plugin.name()));
  for (const ParserChoice& choice : reading.parsers)
    catalog.load(choice.plugin).parser(choice.settings);
  return reading;
}

/// Returns `chosen`, with the files and the parser's other settings that the run was launched with.
/// A new warm-up must not turn off a check that the stored settings ask for.
Reading with_launch_settings(Reading chosen, const Reading& stored) {
  chosen.logs = stored.logs;
  if (stored.parsers.empty() || !stored.parsers.front().settings.is_map()) return chosen;
  Value& settings = chosen.parsers.front().settings;
  for (const auto& [name, value] : stored.parsers.front().settings.map()) {
    if (name != formats::kChosenWarmup && settings[name].is_null()) settings.set(name, value);
  }
  return chosen;
}

void describe_by(const loader::LoadedPlugin& plugin, const std::vector<Metric>& metrics,
                 Results& results) {
  if (results.columns.empty()) measure::add_columns(metrics, results.columns);
  if (results.gates.empty()) results.gates = suite::default_gates(plugin.description(), metrics);
}

std::vector<const loader::LoadedPlugin*> plugins_to_ask(const Value& document,
                                                        loader::Catalog& catalog) {
  if (!document["plugin"].is_null()) return {&catalog.load_named_by(document["plugin"])};
  catalog.load_all();
  std::vector<const loader::LoadedPlugin*> plugins;
  for (const loader::LoadedPlugin& plugin : catalog.loaded()) plugins.push_back(&plugin);
  return plugins;
}

/// A blank result if there is none, or if it is damaged, which is a reason to read logs again.
RunResult stored_if_sound(const RunDirectory& run) {
  try {
    return run.stored().value_or(RunResult());
  } catch (const Error&) {
    return {};
  }
}

/// Unless a job may be being timed.
Results read_side_by_side(
    const ResultDirectory& directory,
    const std::function<RunResult(const RunDirectory&, const Plan&, system::Turn&)>& read) {
  system::Turn alone;
  Results results = directory.results([&](const RunDirectory& run, const Plan& plan) {
    if (run.relative().starts_with("setup")) return read(run, plan, alone);
    return RunResult{.directory = run.relative()};
  });
  const bool is_idle = !is_being_filled(directory.root());
  std::vector<std::pair<RunResult*, const Plan*>> begun;
  for (std::size_t i = 0; i < results.cases.size(); ++i) {
    for (RunResult& run : results.cases[i].runs) {
      if (!run.directory.empty()) begun.emplace_back(&run, &directory.sweep().plan.cases[i].plan);
    }
  }
  system::in_parallel(begun.size(), [&](std::size_t index, system::Turn& turn) {
    const auto [run, plan] = begun[index];
    *run = read({directory.root(), run->directory}, *plan, is_idle ? turn : alone);
  });
  measure::aggregate(results);
  return results;
}

/// A format that keeps an error's line need not know what the line means.
void classify_failure(Failure& failure) {
  if (failure.kind != FailureKind::exit) return;
  const std::optional<logs::ErrorMatch> match = logs::match_exception(failure.message);
  if (!match) return;
  failure.kind = match->failure.kind;
  if (failure.hint.empty()) failure.hint = match->failure.hint;
}

/// A table or a document that the plugin's formats passed over was hardly meant as a log.
void refuse_unread_document(const fs::path& path, const loader::LoadedPlugin& plugin,
                            const RunResult& run) {
  const bool is_document = path.extension() == ".csv" || path.extension() == ".json";
  const auto has_value = [](const auto& metric) { return metric.second.value.has_value(); };
  const bool shows_error = run.failure && run.failure->kind != FailureKind::no_metrics;
  const bool was_a_log = shows_error || std::ranges::any_of(run.metrics, has_value);
  if (!is_document || was_a_log || plugin.info().formats.empty()) return;
  throw Error(Location{path},
              fmt::format("this is neither a log of plugin '{}' nor in a format of its own ({})",
                          plugin.name(), formats::join(plugin.info().formats, ", ")),
              "hold its header, or its keys, against those of a file that the plugin wrote");
}

/// A plugin reads the logs in its own kind of directory by itself, so no collector has seen them.
void check_training(RunResult& run) {
  if (run.status != Status::ok) return;
  if (const auto failure = measure::training_failure(run)) measure::fail(run, *failure);
}

/// Adds what a plugin's format leaves to the core. A directory holds logs, so its runs have series.
void complete_runs(const loader::LoadedPlugin& plugin, bool is_from_logs, Results& results) {
  for (CaseResult& result : results.cases) {
    for (RunResult& run : result.runs) {
      if (run.failure) classify_failure(*run.failure);
      if (is_from_logs) check_training(run);
      measure::record_summaries(plugin.description().metrics, run.metrics);
    }
  }
}

}  // namespace

bool is_own_document(const fs::path& path) {
  if (!fs::is_regular_file(path)) return false;
  const std::string head = formats::read_head(path, 4096);
  const bool is_json =
      head.find_first_not_of(" \t\r\n") == head.find('{') || path.extension() == ".json";
  const bool has_version = scan::field(head, R"("format":)") || scan::contains(head, R"("cases":)");
  return is_json && has_version;
}

std::optional<Results> read_with_plugin(const fs::path& path, const Value& document,
                                        loader::Catalog& catalog) {
  if (!fs::is_regular_file(path) && !fs::is_directory(path))
    return std::nullopt;  // A pipe is read once.
  for (const loader::LoadedPlugin* plugin : plugins_to_ask(document, catalog)) {
    for (const std::string& format : plugin->info().formats) {
      auto results =
          plugin->read(format, path, suite::options_for_reading(plugin->description(), document));
      if (!results) continue;
      results->plugin = plugin->name();
      if (results->origin.empty()) results->origin = format;
      describe_by(*plugin, measure::metrics_of({.metrics = plugin->description().metrics}, catalog),
                  *results);
      complete_runs(*plugin, fs::is_directory(path), *results);
      suite::fill_missing_ids(*results);
      measure::aggregate(*results);
      return results;
    }
  }
  return std::nullopt;
}

Results read_log(const fs::path& path, const Value& document, loader::Catalog& catalog,
                 const std::vector<std::string>& curves, std::string* explanation,
                 system::Turn& turn) {
  if (fs::is_directory(path))
    throw Error(
        fmt::format("the directory '{}' holds no results that runbench knows", path.string()),
        "name the logs in it");
  measure::BareLog log(path);
  const Value& named = document["plugin"];
  const loader::LoadedPlugin& plugin =
      named.is_null() ? log.detect(catalog) : catalog.load_named_by(named);
  const Reading reading = reading_for(plugin, document, catalog);

  measure::LogReader reader(reading, catalog, path, curves);
  if (explanation != nullptr) {
    *explanation +=
        fmt::format("\n== {}, read by {}\n", formats::printable(path.string()), plugin.name());
    reader.explain_to(*explanation);
  }
  Results results{.plugin = plugin.name(),
                  .cases = {{.params = Value::Map{{"log", path.string()}}}}};
  results.gates = plugin.description().log_gates;
  describe_by(plugin, measure::metrics_of(reading, catalog), results);
  const system::Secrets secrets(system::current_environment());
  const bool is_idle = !is_being_filled(path);
  if (is_idle) turn.pass();

  const RunResult& run = results.cases.front().runs.emplace_back(
      secrets.redacted_run(std::move(log).read(std::move(reader), is_idle)));
  refuse_unread_document(path, plugin, run);
  suite::fill_missing_ids(results);
  measure::aggregate(results);
  return results;
}

void add_curves(Results& results, const std::vector<std::string>& metrics,
                loader::Catalog& catalog) {
  if (results.directory.empty() || !results.origin.empty() ||
      !ResultDirectory::is_one(results.directory))
    return;
  std::optional<ResultDirectory> root;
  for (CaseResult& result : results.cases) {
    for (RunResult& run : result.runs) {
      const auto lacks = [&](const std::string& name) {
        return run.metrics.contains(name) && !run.curves.contains(name);
      };
      if (run.directory.empty() || std::ranges::none_of(metrics, lacks)) continue;
      if (!root) root.emplace(ResultDirectory::open(results.directory)).load_parsers(catalog);
      const RunDirectory directory(root->root(), run.directory);
      run.curves.merge(RunReader(directory, directory.plan(), catalog, metrics).conclude().curves);
    }
  }
}

Results read_again(const fs::path& root, const Value& document, loader::Catalog& catalog,
                   const std::vector<std::string>& curves, std::string* explanation) {
  const auto directory = ResultDirectory::open(root);
  const loader::LoadedPlugin* plugin =
      document["plugin"].is_null() ? nullptr : &catalog.load_named_by(document["plugin"]);
  std::optional<Reading> replacement;
  if (plugin != nullptr &&
      (!document["options"].map().empty() || plugin->name() != directory.sweep().plan.plugin)) {
    replacement = reading_for(*plugin, document, catalog);
  } else {
    directory.load_parsers(catalog);
  }
  const bool changes_only_warmup = replacement && plugin->name() == directory.sweep().plan.plugin &&
                                   document["options"].map().size() == 1 &&
                                   !document["options"][formats::kWarmup].is_null();

  const system::Secrets secrets(system::current_environment());
  const auto read_run = [&](const RunDirectory& run, Plan plan, system::Turn& turn) {
    const bool is_setup = run.relative().starts_with("setup");
    if (replacement && !is_setup)
      plan.reading =
          changes_only_warmup ? with_launch_settings(*replacement, plan.reading) : *replacement;
    RunReader reader(run, plan, catalog, curves);
    if (explanation != nullptr && !is_setup) {
      *explanation +=
          fmt::format("\n== {}\n", formats::printable((root / run.log_name(Command())).string()));
      reader.explain_to(*explanation);
    } else {
      turn.pass();
    }
    return system::hidden_as_before(secrets.redacted_run(std::move(reader).conclude()),
                                    stored_if_sound(run));
  };
  Results results = read_side_by_side(directory, read_run);
  if (replacement) {
    results.columns.clear();
    results.gates.clear();
    describe_by(*plugin, measure::metrics_of(*replacement, catalog), results);
    results.columns.emplace_back(measure::kWallTime);
  }
  return results;
}

}  // namespace runbench::store
