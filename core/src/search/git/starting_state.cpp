#include "search/git/starting_state.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "formats/files.hpp"
#include "launch/code/code_files.hpp"
#include "runbench/run.hpp"
#include "search/git/linked_data.hpp"
#include "search/git/path_roles.hpp"
#include "search/git/untracked.hpp"

namespace runbench::search {
namespace fs = std::filesystem;
namespace {

constexpr const char* kDirectoryStamp = "directory";

struct EntryState {
  std::string stamp;   ///< The size and the time of the file, or of what a link leads to.
  std::string target;  ///< It is empty unless the entry is a symbolic link.

  bool operator==(const EntryState&) const = default;
};

/// By relative path. A directory comes before its entries.
using TreeState = std::map<fs::path, EntryState>;

std::string stamp_of(const fs::path& file) {
  std::error_code missing;
  const fs::file_time_type time = fs::last_write_time(file, missing);
  return missing ? ""
                 : fmt::format("{} {}", formats::size_of(file), time.time_since_epoch().count());
}

bool is_never_restored(const fs::path& directory) {
  static const RE2 name(R"((?i)(.*[_.-])?(py)?caches?([_.-].*)?|node_modules|\.pixi|\.git)");
  return RE2::FullMatch(directory.filename().native(), name) || is_python_environment(directory);
}

TreeState state_of(const fs::path& tree) {
  TreeState state;
  for (auto entry =
           fs::recursive_directory_iterator(tree, fs::directory_options::skip_permission_denied);
       entry != fs::end(entry); ++entry) {
    const fs::path relative = entry->path().lexically_relative(tree);
    if (entry->is_symlink()) {
      state[relative] = {stamp_of(*entry), fs::read_symlink(*entry)};
    } else if (!entry->is_directory()) {
      state[relative] = {entry->is_regular_file() ? stamp_of(*entry) : "", ""};
    } else if (is_never_restored(*entry)) {
      entry.disable_recursion_pending();
    } else {
      state[relative] = {kDirectoryStamp, ""};
    }
  }
  return state;
}

bool may_hold_progress(const fs::path& relative) {
  static const RE2 name("(?i)state|progress|resume");
  return is_in_outputs(relative) || is_checkpoint(relative.filename()) ||
         RE2::PartialMatch(relative.filename().native(), name);
}

bool is_download(const fs::path& relative) {
  static const RE2 folder("(?i)(^|/)(data|datasets?)(/|$)");
  return RE2::PartialMatch(relative.native(), folder) && !may_hold_progress(relative);
}

TreeState read_list(const fs::path& file) {
  std::ifstream list(file);
  if (!list) throw formats::file_error("read", file);
  TreeState state;
  for (std::string name; std::getline(list, name, '\0');) {
    EntryState& entry = state[name];
    std::getline(std::getline(list, entry.stamp, '\0'), entry.target, '\0');
  }
  return state;
}

}  // namespace

StartingState::StartingState(Clone clone, const std::string& name)
    : clone_(std::move(clone)),
      copies_(clone_.tree / ".git/runbench-states" / name),
      list_(copies_.string() + ".list") {}

bool StartingState::is_recorded() const { return fs::exists(list_); }

/// Keeps a copy of each file, the smallest first, since the user may change the checkout's. Beyond
/// a limit it keeps a hard link, which survives all but a write in place. The list is no JSON file,
/// because names need not be UTF-8.
void StartingState::record() const {
  constexpr std::uintmax_t kMostKeptBytes = std::uintmax_t{2} << 30U;
  std::string list;
  std::vector<std::pair<std::uintmax_t, fs::path>> files;
  for (const auto& [relative, state] : state_of(clone_.tree)) {
    list += fmt::format("{1}{0}{2}{0}{3}{0}", '\0', relative.string(), state.stamp, state.target);
    const fs::path path = clone_.tree / relative;
    if (fs::is_regular_file(fs::symlink_status(path)) && !is_built(relative))
      files.emplace_back(formats::size_of(path), relative);
  }
  std::ranges::sort(files);
  fs::remove(list_);
  fs::remove_all(copies_);
  formats::make_directories(copies_);
  std::uintmax_t bytes = 0;
  for (const auto& [size, relative] : files) {
    const fs::path path = clone_.tree / relative;
    const bool is_large_and_in_checkout =
        size > kMostCopiedBytes && stamp_of(clone_.checkout / relative) == stamp_of(path);
    formats::make_directories((copies_ / relative).parent_path());
    if (!is_large_and_in_checkout && (bytes += size) <= kMostKeptBytes) {
      copy_cheaply(path, copies_ / relative);
    } else {
      std::error_code unsupported;
      fs::create_hard_link(path, copies_ / relative, unsupported);
    }
  }
  formats::write_atomically(list_, list);
}

void StartingState::restore() const {
  const TreeState start = read_list(list_);
  const TreeState now = state_of(clone_.tree);
  // In reverse order, a directory comes after its contents.
  std::for_each(now.rbegin(), now.rend(), [&](const auto& entry) {
    const fs::path& relative = entry.first;
    std::error_code holds_kept_files;
    if (!start.contains(relative) && !is_download(relative) && !is_built(relative))
      fs::remove(clone_.tree / relative, holds_kept_files);
  });
  // A directory comes before its entries, so no link that a job made is followed here.
  for (const auto& [relative, state] : start) {
    const fs::path path = clone_.tree / relative;
    const auto found = now.find(relative);
    if (found != now.end() && found->second == state) continue;
    if (!state.target.empty()) {
      fs::remove_all(path);
      fs::create_symlink(state.target, path);
    } else if (state.stamp == kDirectoryStamp) {
      fs::remove(path);
      formats::make_directories(path);
    } else if (!state.stamp.empty() && !is_built(relative)) {
      restore_file(relative, state.stamp);
    }
  }
}

void StartingState::restore_sources() const {
  const TreeState now = state_of(clone_.tree);
  for (const auto& [relative, state] : read_list(list_)) {
    const auto found = now.find(relative);
    if (found == now.end() || found->second == state || !state.target.empty() ||
        state.stamp == kDirectoryStamp || is_built(relative))
      continue;
    const fs::path path = clone_.tree / relative;
    const launch::FileKind kind = launch::kind_of(path);
    if (kind == launch::FileKind::script || kind == launch::FileKind::configuration ||
        launch::is_json_configuration(path))
      restore_file(relative, state.stamp);
  }
}

std::vector<fs::path> StartingState::links_to_files() const {
  std::vector<fs::path> links;
  for (const auto& [relative, state] : read_list(list_)) {
    if (is_shared_target(state.target) && launch::file_status(state.target) &&
        !launch::is_log_or_note(relative))
      links.push_back(clone_.tree / relative);
  }
  return links;
}

std::vector<std::string> StartingState::changed_data() const {
  std::set<std::string> paths = recorded_changes(clone_.tree);
  for (const auto& [relative, state] : read_list(list_)) {
    if (is_shared_target(state.target) && was_used(clone_.tree / relative) &&
        stamp_of(state.target) != state.stamp)
      paths.insert(fs::path(state.target).lexically_normal());
  }
  return {paths.begin(), paths.end()};
}

bool StartingState::is_built(const fs::path& relative) const {
  if (is_in_outputs(relative)) return false;
  const fs::path path = clone_.tree / relative;
  if (launch::has_extension(relative, " .o .a .d .pyc ") ||
      (launch::file_status(path) && launch::kind_of(path) == launch::FileKind::binary))
    return true;
  if (may_hold_progress(relative)) return false;
  for (fs::path folder = relative.parent_path(); !folder.empty(); folder = folder.parent_path()) {
    if (holds_results_or_build(clone_.tree / folder)) return true;
  }
  return false;
}

void StartingState::restore_file(const fs::path& relative, const std::string& stamp) const {
  for (const fs::path& original : {copies_ / relative, clone_.checkout / relative}) {
    if (stamp_of(original) != stamp) continue;
    fs::remove_all(clone_.tree / relative);
    return copy_cheaply(original, clone_.tree / relative);
  }
  throw Aborted(fmt::format("a run has changed '{}', which was too large to keep a copy of, so the "
                            "next run would start from other data",
                            (clone_.tree / relative).string()),
                "the finished runs are kept. Have the job write under {run_dir}, or make that file "
                "in your checkout instead of in the set-up, and start again");
}

}  // namespace runbench::search
