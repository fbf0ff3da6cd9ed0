#include "search/search_directory.hpp"

#include <fmt/format.h>

#include "suite/absolute_paths.hpp"

namespace runbench::search {
namespace fs = std::filesystem;

CheckedSuite check_suite(Suite suite, const Value& overrides, SearchContext& context) {
  loader::Catalog& catalog = loader::catalog_of(context.registry);
  suite.override_with(overrides);
  suite::Planned planned = suite::plan_sweep(suite, catalog, context.observer);
  if (planned.config.dry_run) throw DryRun(suite::preview(std::move(planned), context.observer));
  if (planned.config.policy.pack)
    context.observer.warning("runs that are compared share their devices, so 'pack' is ignored");
  Value document = suite::with_absolute_paths(suite.document(), planned, catalog);
  return {std::move(planned), suite::without(std::move(document), &suite::Judging::baseline)};
}

store::DirectoryLock start_search(const Suite& suite, const std::string& default_name,
                                  Observer& observer,
                                  const std::function<void(const fs::path&)>& fill) {
  suite::Config config = suite::read_config(suite.document());
  config.reuse = false;
  store::DirectoryLock lock = launch::claim_directory(config, default_name, observer);
  try {
    // It often lies in the checkout, where git would take its work trees for submodules.
    formats::write_atomically(lock.directory / ".gitignore", "*\n");
    fill(lock.directory);
  } catch (const std::exception&) {
    std::error_code ignored;
    for (const fs::path& ours : std::vector<fs::path>(fs::directory_iterator(lock.directory), {}))
      fs::remove_all(ours, ignored);
    if (!config.out) fs::remove(lock.directory, ignored);
    throw;
  }
  observer.note("the results go to " + lock.directory.string());
  return lock;
}

void check_has_not_moved(const fs::path& began_in, const fs::path& root) {
  if (began_in != root) {
    throw Error(fmt::format("this search began in '{}', and its work trees were built for there",
                            began_in.string()),
                "move the directory back, or start again");
  }
  if (!fs::is_directory(root / "trees"))
    throw Error(fmt::format("the work trees in '{}' are gone", root.string()), "start again");
}

}  // namespace runbench::search
