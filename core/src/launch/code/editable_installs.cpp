#include "launch/code/editable_installs.hpp"

#include <set>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "launch/code/code_files.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

/// Returns the files in which installers keep the paths of editable projects.
std::vector<fs::path> editable_records(const fs::path& site) {
  std::vector<fs::path> files;
  std::error_code missing;
  for (const fs::path& entry : fs::directory_iterator(site, missing)) {
    const fs::path origin = entry / "direct_url.json";
    if (file_status(origin) && scan::contains(formats::read_text(origin), "\"editable\"")) {
      files.push_back(origin);
    } else if (file_status(entry) && (has_extension(entry, " .pth .egg-link ") ||
                                      entry.filename().native().starts_with("__editable__") ||
                                      entry.filename().native().starts_with("_editable_impl_"))) {
      files.push_back(entry);
    }
  }
  return files;
}

}  // namespace

std::vector<std::string> redirect_editable_installs(const store::ResultDirectory& directory,
                                                    const system::Environment& environment) {
  const std::vector<Command>& commands = directory.sweep().plan.setup.commands;
  if (commands.empty() || !commands.front().env.contains(kRevisionVariable)) return {};
  const std::string clone = commands.front().env.at(kRevisionVariable).shown();
  const std::string checkout = commands.front().env.at(kCheckoutVariable).shown();
  std::set<std::string> changed;
  for (const auto& [name, python] : find_code(directory, environment).pythons) {
    for (const std::string& site : python.sites) {
      const bool is_private =
          formats::relative_inside(site, clone) || formats::relative_inside(site, directory.root());
      for (const fs::path& file : is_private ? std::vector<fs::path>() : editable_records(site)) {
        const std::string text = formats::read_head(file, kSmallFileBytes);
        if (!scan::contains(text, clone) || std::ssize(text) == kSmallFileBytes) continue;
        formats::write_atomically(file, formats::replaced(text, clone, checkout));
        changed.insert(site);
      }
    }
  }
  return {changed.begin(), changed.end()};
}

}  // namespace runbench::launch
