#include "search/git/linked_data.hpp"

#include <sys/stat.h>

#include <deque>
#include <fstream>

#include "runbench/plugin/scanner.hpp"
#include "search/git/path_roles.hpp"
#include "system/clone_links.hpp"

namespace runbench::search {
namespace fs = std::filesystem;
namespace {

std::deque<std::string> read_paths(const fs::path& file) {
  std::ifstream list(file);
  std::deque<std::string> paths;
  for (std::string path; std::getline(list, path, '\0');) paths.push_back(path);
  return paths;
}

/// Python and git write these files whenever someone uses an environment or a checkout.
bool changes_by_itself(const fs::path& path) {
  const fs::path folder = path / "";
  return scan::contains(folder.native(), "/__pycache__/") ||
         scan::contains(folder.native(), "/.git/") || exists_quietly(path / "__pycache__");
}

}  // namespace

fs::path links_directory(const fs::path& tree) { return tree / ".git/runbench-links"; }

bool is_shared_target(const std::string& target) {
  return target.starts_with(system::kSharedLinkPrefix);
}

bool was_used(const fs::path& link) {
  struct stat status {};
  return ::lstat(link.c_str(), &status) != 0 || !S_ISLNK(status.st_mode) ||
         status.st_mtime == system::kTimeOfUsedLink;
}

void record_unseen_changes(const fs::path& tree) {
  constexpr std::size_t kMostInnerEntries = 200'000;
  const fs::path directory = links_directory(tree);
  struct stat library {};
  if (!exists_quietly(directory / system::kBypassedFile) ||
      ::stat((directory / system::kCopyOnWriteLibrary).c_str(), &library) != 0)
    return;
  std::ofstream changes(directory / system::kChangedDataFile, std::ios::app);
  std::deque<std::string> paths = read_paths(directory / kLinkedDataFile);
  const std::size_t links = paths.size();
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const fs::path path = paths[i];
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) continue;
    std::error_code unreadable;
    // A link may lead to a directory that holds the search's own files.
    if (S_ISDIR(status.st_mode) && fs::equivalent(path, tree / "../..", unreadable)) continue;
    if (system::has_changed_since(library.st_mtim, status)) changes << paths[i] << '\0';
    if (!S_ISDIR(status.st_mode) || (i >= links && fs::is_symlink(path, unreadable))) continue;
    for (fs::directory_iterator entry(path, unreadable);
         entry != fs::end(entry) && paths.size() < links + kMostInnerEntries;
         entry.increment(unreadable))
      paths.push_back(entry->path());
  }
}

std::set<std::string> recorded_changes(const fs::path& tree) {
  const auto paths = read_paths(links_directory(tree) / system::kChangedDataFile);
  std::set<std::string> changes(paths.begin(), paths.end());
  std::erase_if(changes, changes_by_itself);
  return changes;
}

std::vector<std::string> refused_programs(const fs::path& tree) {
  const auto names = read_paths(links_directory(tree) / system::kRefusedProgramsFile);
  const std::set<std::string> distinct(names.begin(), names.end());
  return {distinct.begin(), distinct.end()};
}

}  // namespace runbench::search
