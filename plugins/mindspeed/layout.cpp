#include "layout.hpp"

#include <fmt/format.h>

namespace runbench::mindspeed {
namespace fs = std::filesystem;
namespace {

std::optional<fs::path> chosen_or_under_root(const Value& options, const char* option,
                                             const char* usual_name) {
  if (!options[option].is_null()) return options[option].text();
  if (options["root"].is_null()) return std::nullopt;
  return fs::path(options["root"].text()) / usual_name;
}

}  // namespace

std::optional<fs::path> scripts_directory(const Value& options) {
  return chosen_or_under_root(options, "scripts", "shell_scripts");
}

std::optional<fs::path> baselines_directory(const Value& options) {
  return chosen_or_under_root(options, "baselines", "baseline_results");
}

FilesByCase find_scripts(const Value& options) {
  constexpr const char* kHowToName =
      "give --root DIR, which holds shell_scripts/ and baseline_results/; or give --scripts and "
      "--baselines";
  const std::optional<fs::path> directory = scripts_directory(options);
  if (!directory) throw Error("mindspeed needs a suite to run", kHowToName);
  const Location where = options[options["scripts"].is_null() ? "root" : "scripts"].where();
  if (!fs::is_directory(*directory))
    throw Error(where, fmt::format("there is no directory '{}'", directory->string()), kHowToName);

  FilesByCase scripts;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(*directory)) {
    if (entry.path().extension() != ".sh" || entry.is_directory()) continue;
    const auto [first, is_new] = scripts.emplace(entry.path().stem().string(), entry.path());
    if (is_new) continue;
    throw Error(where,
                fmt::format("two scripts are named '{}': '{}' and '{}'", first->first,
                            first->second.string(), entry.path().string()),
                "a case finds its baseline by its name, so rename one");
  }
  if (scripts.empty()) {
    throw Error(where, fmt::format("there are no cases in '{}'", directory->string()),
                "a case is a file whose name ends in .sh");
  }
  return scripts;
}

FilesByCase find_baselines(const fs::path& directory) {
  FilesByCase baselines;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, absent)) {
    if (entry.path().extension() == ".json" && entry.is_regular_file())
      baselines.emplace(entry.path().stem().string(), entry.path());
  }
  return baselines;
}

}  // namespace runbench::mindspeed
