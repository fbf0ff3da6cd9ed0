#include "report/result_files.hpp"

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "loader/catalog.hpp"
#include "report/overview.hpp"
#include "report/reporters.hpp"
#include "runbench/compare.hpp"
#include "store/result_directory.hpp"

namespace runbench {
namespace fs = std::filesystem;
namespace {

/// Fills in `{parameter}`. A value that would lead out of the directory is made harmless.
std::string file_for(const std::string& pattern, const CaseResult& result) {
  std::string name = pattern;
  for (const auto& [parameter, value] : result.params.map()) {
    const std::string text = reports::text_of(value);
    name = formats::replaced(name, '{' + parameter + '}',
                             formats::stays_inside(text) ? text : store::directory_name(text));
  }
  return name;
}

void write_unless_empty(const fs::path& file, const std::string& text) {
  if (text.empty()) return;
  formats::make_directories(file.parent_path());
  formats::write_atomically(file, text);
}

void write_plugin_files(const Results& results, Registry& registry, Observer& observer) {
  try {
    const loader::LoadedPlugin& plugin = loader::catalog_of(registry).load(results.plugin);
    for (const auto& [format, name] : plugin.description().comparison_files) {
      std::error_code ignored;  // These described the results as they were before.
      if (!results.comparison) fs::remove(fs::path(results.directory) / name, ignored);
    }
    for (const auto& [format, name] : plugin.description().result_files) {
      if (name.find('{') == std::string::npos) {
        write_unless_empty(fs::path(results.directory) / name, plugin.report(format, results));
        continue;
      }
      Results single = results;
      for (const CaseResult& result : results.cases) {
        single.cases = {result};
        write_unless_empty(fs::path(results.directory) / file_for(name, result),
                           plugin.report(format, single));
      }
    }
  } catch (const Error& error) {
    observer.warning(std::string("a report of the plugin's was not written: ") + error.what());
  }
}

}  // namespace

void reports::write_result_files(const Results& results, Registry& registry, Observer& observer) {
  write_plugin_files(results, registry, observer);
  try {
    formats::write_atomically(fs::path(results.directory) / kHtmlFile,
                              html(results, loader::catalog_of(registry)));
  } catch (const Error& error) {
    observer.warning(std::string("the HTML report was not written: ") + error.what());
  }
}

void write_comparison_files(const Comparison& comparison, const fs::path& directory,
                            Registry& registry, Observer& observer) {
  const loader::LoadedPlugin* plugin = loader::catalog_of(registry).find(comparison.plugin);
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
