#include "report/plugin_files.hpp"

#include "formats/files.hpp"
#include "host/catalog.hpp"
#include "runbench/compare.hpp"

namespace runbench {
namespace fs = std::filesystem;

void reports::write_result_files(const Results& results, Registry& registry, Observer& observer) {
  try {
    const host::LoadedPlugin& plugin = registry.catalog().load(results.plugin);
    for (const auto& [format, name] : plugin.description().result_files) {
      formats::write_atomically(fs::path(results.directory) / name, plugin.report(format, results));
    }
  } catch (const Error& error) {
    observer.warning(std::string("a report of the plugin's was not written: ") + error.what());
  }
}

void write_comparison_files(const Comparison& comparison, const fs::path& directory,
                            Registry& registry, Observer& observer) {
  const host::LoadedPlugin* plugin = registry.catalog().find(comparison.plugin);
  if (plugin == nullptr) return;
  for (const auto& [format, name] : plugin->description().comparison_files) {
    if (directory.empty()) {
      observer.note("to write " + name + " too, add --out DIR");
    } else if (const auto text = plugin->report_comparison(format, comparison)) {
      formats::make_directories(directory);
      formats::write_atomically(directory / name, *text);
      observer.note("wrote " + (directory / name).string());
    }
  }
}

}  // namespace runbench
