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
#include "search/git/path_roles.hpp"
#include "search/git/untracked.hpp"

namespace runbench::search {
namespace fs = std::filesystem;
namespace {

constexpr const char* kDirectoryStamp = "directory";

struct EntryState {
  std::string stamp;   ///< The size and the time of the file, or of the file that a link leads to.
  std::string target;  ///< It is empty unless the entry is a symbolic link.

  bool operator==(const EntryState&) const = default;
};

/// By relative path. A directory comes before its entries.
using TreeState = std::map<fs::path, EntryState>;

std::string stamp_of(const fs::path& file) {
  const auto status = launch::file_status(file);
  return status ? fmt::format("{} {}", status->size, status->modified) : "";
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
      state[relative] = {stamp_of(*entry), ""};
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

class StartingState {
 public:
  StartingState(const Clone& clone, Observer& observer) : clone_(clone), observer_(observer) {}

  bool is_recorded() const { return fs::exists(list_); }

  /// Keeps a copy of each file that the checkout cannot supply, the smallest first. The list is no
  /// JSON file, because names need not be UTF-8.
  void record() const {
    std::string list;
    std::vector<std::pair<std::uintmax_t, fs::path>> own_files;
    for (const auto& [relative, state] : state_of(clone_.tree)) {
      list += fmt::format("{1}{0}{2}{0}{3}{0}", '\0', relative.string(), state.stamp, state.target);
      const fs::path path = clone_.tree / relative;
      if (fs::is_regular_file(fs::symlink_status(path)) && !is_built(relative) &&
          stamp_of(clone_.checkout / relative) != state.stamp)
        own_files.emplace_back(formats::size_of(path), relative);
    }
    std::ranges::sort(own_files);
    fs::remove_all(copies_);
    std::uintmax_t bytes = 0;
    for (const auto& [size, relative] : own_files) {
      if ((bytes += size) > kMostCopiedBytes) break;
      formats::make_directories((copies_ / relative).parent_path());
      copy_cheaply(clone_.tree / relative, copies_ / relative);
    }
    formats::write_atomically(list_, list);
  }

  void restore() const {
    const TreeState start = read_list();
    const TreeState now = state_of(clone_.tree);
    // In reverse order, a directory comes after its contents.
    std::for_each(now.rbegin(), now.rend(), [&](const auto& entry) {
      const fs::path& relative = entry.first;
      std::error_code holds_kept_files;
      if (!start.contains(relative) && !is_download(relative) && !is_built(relative))
        fs::remove(clone_.tree / relative, holds_kept_files);
    });
    for (const auto& [relative, state] : start) {
      const auto found = now.find(relative);
      if (found == now.end() || found->second != state) restore(relative, state);
    }
  }

 private:
  TreeState read_list() const {
    std::ifstream list(list_);
    if (!list) throw formats::file_error("read", list_);
    TreeState state;
    for (std::string name; std::getline(list, name, '\0');) {
      EntryState& entry = state[name];
      std::getline(std::getline(list, entry.stamp, '\0'), entry.target, '\0');
    }
    return state;
  }

  bool is_built(const fs::path& relative) const {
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

  /// A directory comes before its entries, so no link that a job made is followed here.
  void restore(const fs::path& relative, const EntryState& state) const {
    const fs::path path = clone_.tree / relative;
    if (state.stamp == kDirectoryStamp) {
      if (fs::is_directory(fs::symlink_status(path))) return;
      fs::remove(path);
      formats::make_directories(path);
    } else if (!state.target.empty()) {
      fs::remove_all(path);
      fs::create_symlink(state.target, path);
      if (state.target == clone_.checkout / relative && stamp_of(path) != state.stamp)
        observer_.warning(fmt::format("'{}' has changed since the first run", state.target));
    } else if (!state.stamp.empty() && !is_built(relative)) {
      restore_file(relative, state.stamp);
    }
  }

  void restore_file(const fs::path& relative, const std::string& stamp) const {
    for (const fs::path& original : {copies_ / relative, clone_.checkout / relative}) {
      if (stamp_of(original) != stamp) continue;
      fs::remove_all(clone_.tree / relative);
      return copy_cheaply(original, clone_.tree / relative);
    }
    observer_.warning(fmt::format(
        "a run has changed '{}', and later runs see that change, because no copy of it is left",
        (clone_.tree / relative).string()));
  }

  const Clone& clone_;
  Observer& observer_;
  fs::path list_ = clone_.tree / ".git/runbench-start.list";
  fs::path copies_ = clone_.tree / ".git/runbench-start";
};

}  // namespace

void restore_starting_state(const Clone& clone, Observer& observer) {
  const StartingState state(clone, observer);
  if (state.is_recorded()) return state.restore();
  state.record();
}

}  // namespace runbench::search
