#include "runbench/read.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "formats/json.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "measure/metrics.hpp"
#include "store/directory_lock.hpp"
#include "store/redaction.hpp"
#include "store/reparse.hpp"
#include "store/result_directory.hpp"
#include "store/sources.hpp"
#include "store/suite_file.hpp"
#include "system/secrets.hpp"

namespace runbench {
namespace fs = std::filesystem;
namespace {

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
  Results results = store::reparse(path, request);
  Value suite;
  try {
    suite = formats::read_json(store::suite_file(path));
  } catch (const Error&) {
    return results;  // One variant of a search has no suite of its own.
  }
  if (std::string* text = request.explanation)
    *text = system::Secrets().with(suite).redacted(*text);
  return store::redacted(std::move(results), suite);
}

std::vector<std::string> curves_to_keep(KeptSeries kept) {
  if (kept == KeptSeries::all) return {measure::kEveryMetric};
  return {};
}

Results parse_all(std::vector<fs::path> paths, const Suite& suite, loader::Catalog& catalog,
                  KeptSeries kept, std::string* explanation) {
  std::set<fs::path> seen;
  std::erase_if(paths, [&](const fs::path& path) { return !seen.insert(path).second; });
  if (paths.empty())
    throw Error("there is no log to parse", "name a file, or '-' for standard input");

  const suite::Config config = suite::read_config(suite.document());
  const store::ReadRequest request{config, catalog, curves_to_keep(kept), explanation};
  std::vector<Results> each(paths.size());
  system::in_parallel(paths.size(), [&](std::size_t index, system::StartLock& lock) {
    const fs::path& path = paths[index];
    system::StartLock alone;  // An explanation is written in order.
    each[index] = store::ResultDirectory::is_one(path)
                      ? read_directory(path, request)
                      : read_file(path, request, explanation == nullptr ? lock : alone);
  });
  for (Results& more : std::span(each).subspan(1)) append(each.front(), std::move(more));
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
