#include "store/reparse.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/unicode.hpp"
#include "measure/aggregate.hpp"
#include "measure/metrics.hpp"
#include "runbench/plugin/warmup.hpp"
#include "store/directory_lock.hpp"
#include "store/result_directory.hpp"
#include "store/run_reader.hpp"
#include "system/secrets.hpp"

namespace runbench::store {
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
RunResult stored_or_blank(const RunDirectory& run) {
  try {
    return run.stored().value_or(RunResult());
  } catch (const Error&) {
    return {};
  }
}

/// Reads the runs in parallel, or one at a time if a runbench may be timing a job in the directory.
Results read_in_parallel(
    const ResultDirectory& directory,
    const std::function<RunResult(const RunDirectory&, const Plan&, system::StartLock&)>& read) {
  system::StartLock alone;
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
  system::in_parallel(begun.size(), [&](std::size_t index, system::StartLock& lock) {
    const auto [run, plan] = begun[index];
    *run = read({directory.root(), run->directory}, *plan, is_idle ? lock : alone);
  });
  measure::aggregate(results);
  return results;
}

}  // namespace

Results reparse(const fs::path& root, const ReadRequest& request) {
  const suite::Config& config = request.config;
  loader::Catalog& catalog = request.catalog;
  const auto directory = ResultDirectory::open(root);
  const loader::LoadedPlugin* plugin =
      config.plugin.is_null() ? nullptr : &catalog.load_named_by(config.plugin);
  std::optional<Reading> replacement;
  if (plugin != nullptr &&
      (!config.options.map().empty() || plugin->name() != directory.sweep().plan.plugin)) {
    replacement = reading_for(*plugin, request);
  } else {
    directory.load_parsers(catalog);
  }
  const bool changes_only_warmup = replacement && plugin->name() == directory.sweep().plan.plugin &&
                                   config.options.map().size() == 1 &&
                                   !config.options[kWarmup].is_null();

  const system::Secrets secrets(system::current_environment());
  const auto read_run = [&](const RunDirectory& run, Plan plan, system::StartLock& lock) {
    const bool is_setup = run.relative().starts_with("setup");
    if (replacement && !is_setup)
      plan.reading =
          changes_only_warmup ? with_launch_settings(*replacement, plan.reading) : *replacement;
    RunReader reader(run, plan, catalog, request.curves);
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
  if (replacement) {
    results.columns.clear();
    results.gates.clear();
    add_columns_and_gates(*plugin, measure::metrics_of(*replacement, catalog), results);
    results.columns.emplace_back(measure::kWallTime);
  }
  return results;
}

}  // namespace runbench::store
