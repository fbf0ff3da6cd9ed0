#include "runbench/read.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "formats/unicode.hpp"
#include "measure/aggregate.hpp"
#include "measure/metrics.hpp"
#include "measure/planned_rates.hpp"
#include "runbench/plugin/warmup.hpp"
#include "store/directory_lock.hpp"
#include "store/result_directory.hpp"
#include "store/run_reader.hpp"
#include "store/sources.hpp"
#include "store/stored_document.hpp"
#include "system/credential_store.hpp"
#include "system/secrets.hpp"

namespace runbench {
namespace fs = std::filesystem;
namespace {

/// Returns `chosen`, with the files and the parser's other settings that the run was launched with.
/// A new warm-up must not turn off a check that the stored settings ask for.
Reading with_launch_settings(Reading chosen, const Reading& stored) {
  chosen.logs = stored.logs;
  if (stored.parsers.empty() || !stored.parsers.front().settings.is_map()) return chosen;
  Value& settings = chosen.parsers.front().settings;
  for (const auto& [name, value] : stored.parsers.front().settings.map()) {
    if (name != kChosenWarmup && settings[name].is_null()) settings.set(name, value);
  }
  return chosen;
}

/// Returns the stored result, or a blank one if it is missing or damaged. Damage is one of the
/// reasons for reading logs again.
RunResult stored_or_blank(const store::RunDirectory& run) {
  try {
    return run.stored().value_or(RunResult());
  } catch (const Error&) {
    return {};
  }
}

/// Reads the runs in parallel, or one at a time if a runbench may be timing a job in the directory.
Results read_in_parallel(const store::ResultDirectory& directory,
                         const std::function<RunResult(const store::RunDirectory&, const Plan&,
                                                       system::StartLock&)>& read) {
  system::StartLock alone;
  Results results = directory.results([&](const store::RunDirectory& run, const Plan& plan) {
    if (run.relative().starts_with("setup")) return read(run, plan, alone);
    return RunResult{.directory = run.relative()};
  });
  const bool is_idle = !store::is_being_filled(directory.root());
  std::vector<std::pair<RunResult*, const Plan*>> begun;
  for (std::size_t i = 0; i < results.cases.size(); ++i) {
    for (RunResult& run : results.cases[i].runs) {
      if (!run.directory.empty()) begun.emplace_back(&run, &directory.sweep().plan.cases[i].plan);
    }
  }
  system::in_parallel(begun.size(), [&](std::size_t index, system::StartLock& lock) {
    const auto [run, plan] = begun[index];
    *run = read({directory.root(), run->directory}, *plan, is_idle ? lock : alone);
  });
  measure::withhold_unequal_shares(results);
  measure::aggregate(results);
  return results;
}

/// Returns the results that the logs of a result directory give today. If the request names a
/// plugin and options, as when a pattern was wrong, those replace the stored way of reading.
Results reparse(const fs::path& root, const store::ReadRequest& request) {
  const suite::Config& config = request.config;
  loader::Catalog& catalog = request.catalog;
  const auto directory = store::ResultDirectory::open(root);
  const loader::LoadedPlugin* plugin =
      config.plugin.is_null() ? nullptr : &catalog.load_named_by(config.plugin);
  std::optional<Reading> replacement;
  if (plugin != nullptr &&
      (!config.options.map().empty() || plugin->name() != directory.sweep().plan.plugin)) {
    replacement = store::reading_for(*plugin, request);
  } else {
    directory.load_parsers(catalog);
  }
  const bool changes_only_warmup = replacement && plugin->name() == directory.sweep().plan.plugin &&
                                   config.options.map().size() == 1 &&
                                   !config.options[kWarmup].is_null();

  const system::Secrets secrets(system::current_environment());
  const auto read_run = [&](const store::RunDirectory& run, Plan plan, system::StartLock& lock) {
    const bool is_setup = run.relative().starts_with("setup");
    if (replacement && !is_setup)
      plan.reading =
          changes_only_warmup ? with_launch_settings(*replacement, plan.reading) : *replacement;
    store::RunReader reader(run, plan, catalog, request.curves);
    if (request.explanation != nullptr && !is_setup) {
      *request.explanation +=
          fmt::format("\n== {}\n", formats::printable((root / run.log_name(Command())).string()));
      reader.explain_to(*request.explanation);
    } else {
      lock.release();
    }
    return system::hidden_as_before(secrets.redacted_run(std::move(reader).conclude()),
                                    stored_or_blank(run));
  };
  Results results = read_in_parallel(directory, read_run);
  results.columns = directory.sweep().columns;
  directory.drop_columns_not_found(results);
  if (replacement) {
    results.columns.clear();
    results.gates.clear();
    store::add_columns_and_gates(*plugin, measure::metrics_of(*replacement, catalog), results);
    results.columns.emplace_back(measure::kWallTime);
  }
  return results;
}

/// Appends the cases. Their paths are relative to different directories, so they become absolute.
void append(Results& all, Results more) {
  for (Results* side : {&all, &more}) {
    const fs::path root = std::exchange(side->directory, {});
    for (std::size_t i = 0; !root.empty() && i < side->cases.size(); ++i) {
      for (RunResult& run : side->cases[i].runs) {
        if (!run.directory.empty()) run.directory = root / run.directory;
        if (run.failure && !run.failure->file.empty()) run.failure->file = root / run.failure->file;
      }
    }
  }
  if (std::ranges::count(formats::split(all.plugin, "+"), more.plugin) == 0)
    all.plugin += '+' + more.plugin;
  for (const std::string& column : more.columns) {
    if (std::ranges::count(all.columns, column) == 0) all.columns.push_back(column);
  }
  std::ranges::move(more.cases, std::back_inserter(all.cases));
}

Results read_file(const fs::path& path, const store::ReadRequest& request,
                  system::StartLock& lock) {
  return store::redacted(store::read_source(path, request, lock), request.config.document);
}

/// The suite may name a credential that the commands hold unmarked, as in `train.sh {hf_token}`.
Results read_directory(const fs::path& path, const store::ReadRequest& request) {
  Results results = reparse(path, request);
  const Value suite = system::with_credentials_restored(store::stored_suite(path));
  if (std::string* text = request.explanation)
    *text = system::credentials_in_use().with(suite).redacted(*text);
  return store::redacted(std::move(results), suite);
}

Results parse_all(std::vector<fs::path> paths, const Suite& suite, loader::Catalog& catalog,
                  KeptSeries kept, std::string* explanation) {
  std::set<fs::path> seen;
  std::erase_if(paths, [&](const fs::path& path) { return !seen.insert(path).second; });
  if (paths.empty())
    throw Error("there is no log to parse", "name a file, or '-' for standard input");

  const suite::Config config = suite::read_config(suite.document());
  store::ReadRequest request{config, catalog, {}, explanation};
  if (kept == KeptSeries::all) request.curves.emplace_back(measure::kEveryMetric);
  std::vector<Results> each(paths.size());
  system::in_parallel(paths.size(), [&](std::size_t index, system::StartLock& lock) {
    const fs::path& path = paths[index];
    system::StartLock alone;  // An explanation is written in order.
    each[index] = store::ResultDirectory::is_one(path)
                      ? read_directory(path, request)
                      : read_file(path, request, explanation == nullptr ? lock : alone);
  });
  for (Results& more : std::span(each).subspan(1)) append(each.front(), std::move(more));
  if (measure::withhold_unequal_shares(each.front())) measure::aggregate(each.front());
  return std::move(each.front());
}

}  // namespace

Results read_results(const fs::path& path, const Suite& suite, Registry& registry,
                     KeptSeries kept) {
  return store::read_any(path, suite::read_config(suite.document()), loader::catalog_of(registry),
                         kept);
}

Results store::read_any(const fs::path& path, const suite::Config& config, loader::Catalog& catalog,
                        KeptSeries kept) {
  if (fs::exists(path / store::kAbFile)) return read_any(path / "b", config, catalog, kept);
  if (fs::exists(path / store::kBisectFile)) {
    throw Error("'" + path.string() + "' holds a bisection",
                "'runbench resume' shows its verdict again; each commit's results are in commits/");
  }
  if (store::ResultDirectory::is_one(path))
    return store::ResultDirectory::open(path).stored_results();
  // A log may be a pipe, so the series that a gate could ask for are kept now.
  std::vector<std::string> curves;
  for (const suite::GateSetting& gate : config.judging.gates) curves.push_back(gate.metric);
  curves.emplace_back(kept == KeptSeries::all ? measure::kEveryMetric : measure::kLoss);
  system::StartLock alone;
  return read_file(path, {config, catalog, curves}, alone);
}

Results parse(const std::vector<fs::path>& paths, const Suite& suite, Registry& registry,
              KeptSeries kept) {
  return parse_all(paths, suite, loader::catalog_of(registry), kept, nullptr);
}

ExplainedResults explain(const std::vector<fs::path>& paths, const Suite& suite, Registry& registry,
                         KeptSeries kept) {
  std::string text;
  Results results = parse_all(paths, suite, loader::catalog_of(registry), kept, &text);
  if (text.empty())
    throw Error("there are no lines to explain", "name a log, or a result directory of runbench's");
  return {std::move(results), std::move(text)};
}

}  // namespace runbench
