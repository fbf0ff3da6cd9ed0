#include "store/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <optional>

#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "logs/error_rules.hpp"
#include "measure/aggregate.hpp"
#include "measure/metrics.hpp"
#include "measure/outcome.hpp"
#include "measure/planned_rates.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/warmup.hpp"
#include "store/baseline_file.hpp"
#include "store/detection.hpp"
#include "store/directory_lock.hpp"
#include "store/stored_document.hpp"
#include "suite/gates.hpp"
#include "suite/matrix.hpp"
#include "suite/options.hpp"
#include "system/secrets.hpp"

namespace runbench::store {
namespace fs = std::filesystem;
namespace {

Results read_own_document(const fs::path& path) {
  const Value document = read_versioned(path);
  if (document["kind"] == kBaseline) return from_baseline(document);
  if (document["cases"].is_null() || !document["setup"].is_null() || !document["gated"].is_null()) {
    throw Error(document.where(), "this file holds no results",
                "name a result directory, a baseline, or the JSON of a run");
  }
  auto results = decode_document<Results>(document);
  if (results.directory == ".") results.directory = fs::absolute(path).parent_path();
  return results;
}

/// Sets the kind of a failure from its message, so that a reporter need not know what errors mean.
void classify_failure(Failure& failure) {
  if (failure.kind != FailureKind::exit) return;
  const std::optional<logs::ErrorMatch> match =
      logs::ErrorMatcher().match_exception(failure.message);
  if (!match) return;
  failure.kind = match->failure.kind;
  if (failure.hint.empty()) failure.hint = match->failure.hint;
}

/// Adds what a reporter leaves to the core.
Results completed(Results results, const loader::LoadedPlugin& plugin, loader::Catalog& catalog) {
  const std::vector<Metric>& metrics = plugin.description().metrics;
  add_columns_and_gates(plugin, measure::metrics_of({.metrics = metrics}, catalog), results);
  for (CaseResult& result : results.cases) {
    for (RunResult& run : result.runs) {
      if (run.failure) classify_failure(*run.failure);
      measure::record_summaries(metrics, run.metrics);
    }
  }
  return results;
}

/// Throws if a CSV or JSON file gave nothing as a log. It was then meant to be in one of the
/// plugin's own formats, and a failed case would hide that mistake.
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
              "compare its header or its keys with those of a file that the plugin wrote");
}

/// The sampled memory stands in for a peak that the trainer did not log, as in a launched run.
void use_sampled_memory(Figures& figures) {
  if (!value_of(figures, measure::kSampledMemory)) return;
  Figure& sampled = figures.at(measure::kSampledMemory);
  sampled = {sampled.value, sampled.unit, Better::lower, "sampled"};
  if (!value_of(figures, measure::kPeakMemory)) figures[measure::kPeakMemory] = sampled;
}

Value params_of(const SavedRun& run) {
  if (!run.params.is_null()) return run.params;
  Value params = Value::Map{{"log", run.path.empty() ? run.log : run.path}};
  if (!run.id.empty()) params.set("run", run.id);
  return params;
}

/// Reads runs that runbench did not launch, with the parsers of one plugin.
class SavedRunReader {
 public:
  SavedRunReader(const loader::LoadedPlugin& plugin, const ReadRequest& request, bool is_idle)
      : plugin_(plugin),
        request_(request),
        reading_(reading_for(plugin, request)),
        is_idle_(is_idle) {}

  /// `log` is the log of the only run, if detection has opened that already.
  Results read(const SavedRuns& saved, std::optional<logs::LogFile> log,
               system::StartLock& lock) const {
    Results results{.origin = saved.format, .provenance = saved.provenance};
    if (saved.format.empty()) results.gates = plugin_.description().log_gates;
    add_columns_and_gates(plugin_, measure::metrics_of(reading_, request_.catalog), results);
    for (const SavedRun& run : saved.runs) {
      measure::LogReader reader = reader_for(run);
      if (is_idle_ && &run == &saved.runs.back()) lock.release();
      if (!log && !run.log.empty()) log = logs::LogFile::saved(run.log);
      results.cases.push_back(read_case(run, std::exchange(log, {}), std::move(reader)));
    }
    return results;
  }

 private:
  measure::LogReader reader_for(const SavedRun& run) const {
    const std::string& name = run.log.empty() ? run.path : run.log;
    measure::LogReader reader(reading_, request_.catalog, run.log, request_.curves);
    if (request_.explanation != nullptr) {
      *request_.explanation +=
          fmt::format("\n== {}, read by {}\n", formats::printable(name), plugin_.name());
      reader.explain_to(*request_.explanation);
    }
    return reader;
  }

  void feed(logs::LogFile& log, measure::LogReader& reader) const {
    if (is_idle_) {
      reader.feed_with_read_ahead(log);
    } else {
      for (auto bytes = log.read(); !bytes.empty(); bytes = log.read()) reader.feed(bytes);
    }
    reader.end_file(false);
  }

  CaseResult read_case(const SavedRun& run, std::optional<logs::LogFile> log,
                       measure::LogReader reader) const {
    CaseResult result{.params = params_of(run), .runs = {RunResult()}};
    if (log) feed(*log, reader);
    if (!run.path.empty()) result.settings = reader.read_run(plugin_.name(), run);
    if (!run.was_started) return result;

    measure::Findings findings = std::move(reader).finish(run.error_log);
    if (log) std::ranges::move(log->warnings(), std::back_inserter(findings.warnings));
    if (!run.path.empty()) use_sampled_memory(findings.figures);
    result.runs.front() = secrets_.redacted_run(measure::outcome_of_log(std::move(findings)));
    return result;
  }

  const loader::LoadedPlugin& plugin_;
  const ReadRequest& request_;
  Reading reading_;
  bool is_idle_;  ///< No runbench is timing a job there, so reading may use several threads.
  system::Secrets secrets_{system::current_environment()};
};

/// A plugin without a launcher has nothing to turn its options into a reading. So its parser gets
/// them as settings, and `warmup` has its usual meaning.
Reading plain_reading(const loader::LoadedPlugin& plugin, const Value& options) {
  if (options.map().empty() || !plugin.info().parser) return {};
  Reading reading{.parsers = {{plugin.name(), options}}};
  reading.warmup = choose_warmup(options, {.own = kAutoWarmup}, reading).value_or(0);
  return reading;
}

bool is_trainer_of(const loader::LoadedPlugin& plugin, const Value& name) {
  return name.is_string() && std::ranges::count(plugin.description().trainers, name.text()) > 0;
}

Results read_with_plugin(const fs::path& path, Detection found, const ReadRequest& request,
                         system::StartLock& lock) {
  const loader::LoadedPlugin& plugin = *found.plugin;
  if (auto* results = std::get_if<Results>(&found.content))
    return completed(std::move(*results), plugin, request.catalog);
  const SavedRunReader reader(plugin, request, !is_being_filled(path));
  if (const auto* runs = std::get_if<SavedRuns>(&found.content))
    return reader.read(*runs, std::nullopt, lock);
  Results results = reader.read({.runs = {{.log = path}}},
                                std::get<logs::LogFile>(std::move(found.content)), lock);
  refuse_unread_document(path, plugin, results.cases.front().runs.front());
  return results;
}

}  // namespace

Results read_source(const fs::path& path, const ReadRequest& request, system::StartLock& lock) {
  Detection found = detect_format(path, request.config, request.catalog);
  if (std::holds_alternative<OwnDocument>(found.content)) return read_own_document(path);
  if (found.plugin == nullptr) {
    throw Error(
        fmt::format("the directory '{}' holds no results that runbench knows", path.string()),
        "name the logs in it");
  }
  const std::string plugin = found.plugin->name();
  Results results = read_with_plugin(path, std::move(found), request, lock);
  results.plugin = plugin;
  suite::fill_missing_ids(results);
  measure::withhold_unequal_shares(results);
  measure::aggregate(results);
  return results;
}

Reading reading_for(const loader::LoadedPlugin& plugin, const ReadRequest& request) {
  suite::Config config = request.config;
  if (!plugin.info().launcher) config.options.erase(kParserOption);  // It only chose this plugin.
  const Value options = suite::options_for_reading(plugin.description(), config);
  Reading reading =
      plugin.info().launcher ? plugin.reading(options) : plain_reading(plugin, options);
  measure::default_to_own_parser(reading, plugin);
  if (reading.parsers.empty())
    throw Error(fmt::format("plugin '{}' has no log parser", plugin.name()));
  // A parser that refuses its settings is the user's mistake here, and not a failed run.
  for (ParserChoice& choice : reading.parsers) {
    if (choice.plugin == plugin.name() && is_trainer_of(plugin, request.config.plugin))
      choice.plugin = request.config.plugin.text();
    request.catalog.resolve(choice);
    request.catalog.load(choice.plugin).parser(choice.settings);
  }
  return reading;
}

void add_columns_and_gates(const loader::LoadedPlugin& plugin, const std::vector<Metric>& metrics,
                           Results& results) {
  if (results.columns.empty()) measure::add_columns(metrics, results.columns);
  if (results.gates.empty()) results.gates = suite::default_gates(plugin.description(), metrics);
}

}  // namespace runbench::store
