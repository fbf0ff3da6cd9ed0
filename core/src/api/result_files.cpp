#include "api/api.hpp"

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "loader/catalog.hpp"
#include "report/content/cases.hpp"
#include "report/content/wording.hpp"
#include "runbench/compare.hpp"
#include "runbench/report.hpp"
#include "store/result_directory.hpp"

namespace runbench {
namespace fs = std::filesystem;
namespace {

/// Fills in `{parameter}`. A value that would lead out of the directory is replaced by a safe name.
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
      std::error_code ignored;  // Such a file describes the earlier results.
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
    observer.warning(std::string("one of the plugin's reports was not written: ") + error.what());
  }
}

}  // namespace

void api::write_result_files(const Results& results, Registry& registry, Observer& observer) {
  write_plugin_files(results, registry, observer);
  try {
    formats::write_atomically(fs::path(results.directory) / reports::kHtmlFile,
                              find_reporter("html", registry)->report(results));
  } catch (const Error& error) {
    observer.warning(std::string("the HTML report was not written: ") + error.what());
  }
}

std::optional<fs::path> comparison_files_directory(const Comparison& comparison,
                                                   Registry& registry) {
  try {
    if (registry.load(comparison.plugin).description.comparison_files.empty()) return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // Stored results can be compared where their plugin is not installed.
  }
  const Results& candidate = *comparison.candidate;
  return candidate.origin.empty() ? candidate.directory : "";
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
