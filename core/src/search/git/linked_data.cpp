#include "search/git/linked_data.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <deque>
#include <fstream>
#include <tuple>

#include "formats/files.hpp"
#include "launch/code/code_files.hpp"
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

bool has_reached_outside(const fs::path& directory) {
  const auto listed = read_paths(directory / system::kOwnPortsFile);
  const std::set<std::string> own(listed.begin(), listed.end());
  return exists_quietly(directory / system::kBypassedFile) ||
         !std::ranges::all_of(read_paths(directory / system::kReachedPortsFile),
                              [&](const std::string& port) { return own.contains(port); });
}

void set_link_times(const fs::path& link, timespec accessed, timespec modified) {
  const std::array times{accessed, modified};
  ::utimensat(AT_FDCWD, link.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

/// Finds what has changed below the linked paths, in memory that does not grow with their entries.
struct ChangeSearch {
  timespec since{};
  fs::path results;  ///< A link may lead to a directory that holds the search's own files.
  std::size_t entries_left = 0;
  std::string changes;  ///< Each path ends with a NUL byte.

  /// Another training may keep writing its log. If a job reads that, the library notices.
  void visit(const fs::path& path, bool may_enter) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) return;
    const bool is_directory = S_ISDIR(status.st_mode);
    std::error_code unreadable;
    if (is_directory && fs::equivalent(path, results, unreadable)) return;
    if (system::has_changed_since(since, status) && (is_directory || !launch::is_log_or_note(path)))
      changes += path.native() + '\0';
    if (!is_directory || !may_enter) return;
    for (fs::directory_iterator entry(path, unreadable);
         entry != fs::end(entry) && entries_left > 0; entry.increment(unreadable)) {
      --entries_left;
      visit(entry->path(), !entry->is_symlink(unreadable));
    }
  }
};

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

void forget_access(const fs::path& link) { set_link_times(link, {}, {0, UTIME_OMIT}); }

void mark_if_followed(const fs::path& link) {
  struct stat status {};
  if (::lstat(link.c_str(), &status) == 0 && S_ISLNK(status.st_mode) && status.st_atime != 0)
    set_link_times(link, {0, UTIME_OMIT}, {system::kTimeOfUsedLink, 0});
}

void record_unseen_changes(const std::vector<fs::path>& trees, std::size_t most_entries) {
  std::vector<fs::path> marked;
  std::set<std::string> linked;
  ChangeSearch search{.entries_left = most_entries};
  for (const fs::path& tree : trees) {
    const fs::path directory = links_directory(tree);
    struct stat library {};
    if (!has_reached_outside(directory) ||
        ::stat((directory / system::kCopyOnWriteLibrary).c_str(), &library) != 0)
      continue;
    const timespec& made = library.st_mtim;
    if (marked.empty() ||
        std::tie(made.tv_sec, made.tv_nsec) < std::tie(search.since.tv_sec, search.since.tv_nsec))
      search.since = made;
    search.results = tree / "../..";
    marked.push_back(directory);
    std::ranges::move(read_paths(directory / kLinkedDataFile), std::inserter(linked, linked.end()));
  }
  for (const std::string& path : linked) search.visit(path, true);
  for (const fs::path& directory : marked) {
    std::ofstream changes(directory / system::kChangedDataFile, std::ios::app);
    if (!(changes << search.changes << std::flush))
      throw formats::file_error("write", directory / system::kChangedDataFile);
    if (search.entries_left == 0) continue;
    fs::remove(directory / system::kBypassedFile);
    fs::remove(directory / system::kReachedPortsFile);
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
