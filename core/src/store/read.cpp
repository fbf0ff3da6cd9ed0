#include "runbench/read.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "formats/text.hpp"
#include "measure/aggregate.hpp"
#include "measure/bare_log.hpp"
#include "measure/metrics.hpp"
#include "store/result_directory.hpp"
#include "store/run_reader.hpp"
#include "store/stored_document.hpp"
#include "suite/matrix.hpp"
#include "suite/options.hpp"

namespace runbench {
namespace fs = std::filesystem;
namespace {

/// Only what the user gave counts: a default says nothing of how a log came about.
Reading reading_for(const host::LoadedPlugin& plugin, const Value& document,
                    host::Catalog& catalog) {
  Value options = suite::given_options(plugin.description(), document);
  for (auto& [name, value] : options.edit_map()) {
    if (!suite::find_option(plugin.description(), name)->axis) continue;
    value = value.list().size() == 1 ? Value(value.list().front()) : Value();
  }
  Reading reading = plugin.reading(options);
  measure::default_to_own_parser(reading, plugin);
  if (reading.parsers.empty())
    throw Error(fmt::format("plugin '{}' has no log parser", plugin.name()));
  for (const ParserChoice& choice : reading.parsers)
    catalog.load(choice.plugin).parser(choice.settings);
  return reading;
}

Results parse_logs(const std::vector<fs::path>& paths, const Value& document,
                   host::Catalog& catalog) {
  Results results;
  std::vector<std::string> plugins;
  std::set<fs::path> seen;
  for (const fs::path& path : paths) {
    if (!seen.insert(path).second) continue;
    if (fs::is_directory(path)) {
      throw Error(fmt::format("'{}' is a directory", path.string()),
                  "name the logs in it, or name one result directory alone");
    }
    measure::BareLog log(path);
    const Value& named = document["plugin"];
    const host::LoadedPlugin& plugin =
        named.is_null() ? log.detect(catalog) : catalog.load_named_by(named);
    const Reading reading = reading_for(plugin, document, catalog);
    if (std::ranges::count(plugins, plugin.name()) == 0) plugins.push_back(plugin.name());
    measure::add_columns(measure::metrics_of(reading, catalog), results.columns);

    const Value params = Value::Map{{"log", path.string()}};
    results.cases.push_back({.id = suite::case_id(params),
                             .params = params,
                             .runs = {std::move(log).read(reading, catalog)}});
  }
  results.plugin = formats::join(plugins, "+");
  measure::aggregate(results);
  return results;
}

/// With a plugin named, its reading replaces the stored one, as when a pattern was wrong.
Results parse_again(const fs::path& root, const Value& document, host::Catalog& catalog) {
  const auto directory = store::ResultDirectory::open(root);
  std::optional<Reading> replacement;
  if (!document["plugin"].is_null()) {
    const host::LoadedPlugin& plugin = catalog.load_named_by(document["plugin"]);
    if (!document["options"].map().empty() || plugin.name() != directory.sweep().plan.plugin) {
      replacement = reading_for(plugin, document, catalog);
    }
  }
  if (!replacement) directory.load_parsers(catalog);

  Results results = directory.results([&](const store::RunDirectory& run, Plan plan) {
    const bool is_setup = run.relative().starts_with("setup");
    if (replacement && !is_setup) plan.reading = *replacement;
    return store::RunReader(run, plan, catalog).conclude();
  });
  if (replacement) {
    results.columns.clear();
    measure::add_columns(measure::metrics_of(*replacement, catalog), results.columns);
    results.columns.emplace_back(measure::kWallTime);
  }
  return results;
}

}  // namespace

Results read_results(const fs::path& path) {
  if (!fs::exists(path) || fs::is_directory(path))
    return store::ResultDirectory::open(path).stored_results();
  const Value document = store::read_versioned(path);
  if (document["cases"].is_null() || document["setup"].is_map()) {
    throw Error(document.where(), "this file holds no results",
                "name a result directory, or what '--format json' wrote");
  }
  auto results = store::decode_document<Results>(document);
  if (results.directory == ".") results.directory = fs::absolute(path).parent_path();
  return results;
}

Results parse(const std::vector<fs::path>& paths, const Suite& suite, Registry& registry,
              Observer& /*observer*/) {
  if (paths.empty())
    throw Error("there is no log to parse", "name a file, or '-' for standard input");
  if (paths.size() == 1 && store::ResultDirectory::is_one(paths.front())) {
    return parse_again(paths.front(), suite.document(), registry.catalog());
  }
  return parse_logs(paths, suite.document(), registry.catalog());
}

}  // namespace runbench
