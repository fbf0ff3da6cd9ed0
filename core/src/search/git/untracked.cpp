#include "search/git/untracked.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <map>
#include <optional>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "launch/code/code_files.hpp"
#include "runbench/plugin/scanner.hpp"
#include "search/git/path_roles.hpp"
#include "system/process.hpp"

namespace runbench::search {
namespace fs = std::filesystem;
namespace {

using launch::FileKind;

/// A larger checkpoint is copied only if a command names it.
constexpr std::uintmax_t kLargestMentionedCheckpoint = std::uintmax_t{2} << 30U;
/// A directory with more entries holds data, whatever the names of its files say.
constexpr std::size_t kMostEntriesOfOutputs = 200;
constexpr int kDeepestOutput = 6;
/// A clone gets this many entries of untracked directories, and links to the other directories.
constexpr std::size_t kMostMirroredEntries = 50'000;

/// Returns the untracked files of the checkout and its submodules that `ls-files` lists with the
/// flag. A directory's name ends with a slash.
std::vector<std::string> list_untracked(const GitRepository& repository, const char* flag) {
  const auto listed = system::ask_git(repository.root(), {"ls-files", "-z", "--others", flag});
  if (!listed)
    throw Error(fmt::format("git cannot list the files of '{}'", repository.root().string()));
  std::vector<std::string> names = formats::split(*listed, {"\0", 1});
  std::erase(names, "");
  for (const auto& [path, submodule] : repository.submodules()) {
    for (const std::string& name : list_untracked(submodule, flag))
      names.push_back(path + '/' + name);
  }
  return names;
}

void copy_attributes(const fs::path& from, const fs::path& to) {
  fs::last_write_time(to, fs::last_write_time(from));
  fs::permissions(to, fs::status(from).permissions());
}

/// Makes a copy that takes no time and no space, and returns whether the file system can do that.
bool share_blocks(const fs::path& from, const fs::path& to) {
  const formats::Descriptor source(::open(from.c_str(), O_RDONLY | O_CLOEXEC));
  const formats::Descriptor target(
      ::open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!target) throw formats::file_error("create", to);
  if (::ioctl(target.get(), FICLONE, source.get()) != 0) {
    fs::remove(to);
    return false;
  }
  copy_attributes(from, to);
  return true;
}

/// The files that the first clone got. It does nothing if its directory is an empty path.
class DataSnapshot {
 public:
  explicit DataSnapshot(fs::path directory) : directory_(std::move(directory)) {
    if (directory_.empty()) return;
    const std::string stamp = directory_.string() + ".time";
    taken_ = launch::file_status(stamp);
    if (!taken_) formats::write_new(stamp, "");
    formats::make_directories(directory_);
  }

  bool is_older_than(const fs::path& file) const {
    return taken_ && launch::file_status(file).value_or(*taken_).changed > taken_->modified;
  }

  /// Adds a file or a link of the clone, if that is the first one.
  void keep(const fs::path& tree, const fs::path& relative) const {
    if (directory_.empty() || taken_) return;
    formats::make_directories((directory_ / relative).parent_path());
    if (fs::is_symlink(tree / relative))
      return fs::copy_symlink(tree / relative, directory_ / relative);
    copy_cheaply(tree / relative, directory_ / relative);
  }

  std::vector<fs::path> earlier_files() const {
    std::vector<fs::path> files;
    if (!taken_) return files;
    for (const auto& entry : fs::recursive_directory_iterator(directory_)) {
      if (!entry.is_directory()) files.push_back(entry.path().lexically_relative(directory_));
    }
    return files;
  }

 private:
  fs::path directory_;
  std::optional<launch::FileStatus> taken_;  ///< It is empty while the first clone is filled.
};

class Sharing {
 public:
  Sharing(fs::path root, fs::path tree, const FileNeeds& needs, Observer& observer)
      : root_(std::move(root)),
        tree_(std::move(tree)),
        needs_(needs),
        observer_(observer),
        snapshot_(needs.snapshot) {}

  /// Shares files and directories that git does not track. Shallow directories come first, and
  /// small files, so that the limits leave links only to the bulk of a data set.
  SharedLinks share_all(const std::vector<std::string>& names) && {
    for (const std::string& name : names)
      queue_.push_back({name.ends_with('/') ? fs::path(name).parent_path() : fs::path(name)});
    for (; !queue_.empty(); queue_.pop_front()) share(queue_.front());
    std::ranges::sort(data_);
    std::uintmax_t copied_bytes = 0;
    for (const auto& [size, relative] : data_) {
      if ((copied_bytes += size) <= kMostCopiedBytes) {
        copy(relative);
        continue;
      }
      if (!share_blocks(root_ / relative, place_for(relative))) links_.link(relative);
      snapshot_.keep(tree_, relative);
    }
    for (const fs::path& relative : snapshot_.earlier_files()) take_from_snapshot(relative);
    return std::move(links_);
  }

 private:
  struct Entry {
    fs::path relative;
    int depth = 0;
    bool is_in_data_set = false;
  };

  /// What the revision has at that path stays.
  void share(const Entry& entry) {
    const fs::path& relative = entry.relative;
    std::error_code ignored;
    const fs::file_status source = fs::status(root_ / relative, ignored);
    const fs::file_status own = fs::symlink_status(tree_ / relative, ignored);
    if (::access((root_ / relative).c_str(), R_OK) != 0 || !has_place_for(relative)) return;
    if (fs::is_directory(source) && (!fs::exists(own) || fs::is_directory(own))) {
      share_directory(entry, fs::exists(own));
    } else if (fs::is_regular_file(source) && !fs::exists(own) &&
               !snapshot_.is_older_than(root_ / relative)) {
      share_file(entry);
    }
  }

  /// The revision may have a file or a link where the checkout has a directory.
  bool has_place_for(const fs::path& relative) const {
    const fs::path parent = formats::nearest_existing((tree_ / relative).parent_path());
    return fs::is_directory(parent) &&
           formats::relative_inside(fs::canonical(parent), fs::canonical(tree_));
  }

  bool is_named(const fs::path& relative) const { return needs_.named.contains(tree_ / relative); }

  /// Returns whether a command names the path, or a tracked file of the revision holds its name.
  bool is_needed(const fs::path& relative) {
    if (is_named(relative)) return true;
    const auto [known, is_new] = mentions_.try_emplace(relative.filename());
    if (is_new) known->second = system::ask_git(tree_, {"grep", "-qIFe", known->first}).has_value();
    return known->second;
  }

  bool holds_named_path(const fs::path& relative) const {
    const auto next = needs_.named.lower_bound(tree_ / relative);
    return next != needs_.named.end() && formats::relative_inside(*next, tree_ / relative);
  }

  fs::path place_for(const fs::path& relative) const {
    formats::make_directories((tree_ / relative).parent_path());
    return tree_ / relative;
  }

  void copy(const fs::path& relative) {
    copy_cheaply(root_ / relative, place_for(relative));
    snapshot_.keep(tree_, relative);
  }

  void take_from_snapshot(const fs::path& relative) {
    const fs::path kept = needs_.snapshot / relative;
    if (!has_place_for(relative) || fs::exists(fs::symlink_status(tree_ / relative))) return;
    if (fs::is_symlink(kept)) return links_.link(relative);
    copy_cheaply(kept, place_for(relative));
  }

  void add_data(const fs::path& relative) {
    data_.emplace_back(formats::size_of(root_ / relative), relative);
  }

  /// A symbolic link may lead to a directory above itself.
  static bool is_loop(const fs::path& directory) {
    return fs::is_symlink(directory) &&
           formats::relative_inside(fs::canonical(directory.parent_path()),
                                    fs::canonical(directory));
  }

  void share_directory(const Entry& directory, bool is_in_tree) {
    const fs::path& relative = directory.relative;
    const fs::path source = root_ / relative;
    if (!directory.is_in_data_set && holds_results_or_build(source)) return;
    if (is_dependency(source) || is_loop(source)) {
      if (is_in_tree) return;
      if (!is_python_environment(source)) return links_.link(relative);
      if (!needs_.makes_environment)
        links_.link_environment(source, relative, needs_.links_each_package_file);
      return;
    }
    if (!directory.is_in_data_set && is_in_outputs(relative / ""))
      return share_outputs(relative, directory.depth);
    std::vector<fs::path> entries;
    for (const fs::path& entry : fs::directory_iterator(source)) {
      entries.push_back(relative / entry.filename());
      if (!is_in_tree && mirrored_entries_ + entries.size() > kMostMirroredEntries)
        return links_.link(relative);
    }
    place_for(relative / "");
    mirrored_entries_ += entries.size();
    const bool is_data_set =
        directory.is_in_data_set || (!is_in_tree && entries.size() > kMostEntriesOfOutputs);
    for (const fs::path& entry : entries)
      queue_.push_back({entry, directory.depth + 1, is_data_set});
  }

  /// A job gets a directory of outputs empty, but for the checkpoints that it may start from. It
  /// must not find an empty `checkpoint-500`, since it would try to resume from that.
  void share_outputs(const fs::path& relative, int depth) {
    const bool is_inner =
        is_in_outputs(relative.parent_path() / "") || scan::is_digit(relative.native().back());
    if (depth > kDeepestOutput || (is_inner && !holds_named_path(relative) && !is_needed(relative)))
      return;
    place_for(relative / "");
    std::size_t seen = 0;
    for (const fs::path& entry : fs::directory_iterator(root_ / relative)) {
      const fs::path inside = relative / entry.filename();
      if (++seen <= kMostEntriesOfOutputs || holds_named_path(inside))
        queue_.push_back({inside, depth + 1});
    }
  }

  void share_file(const Entry& file) {
    const fs::path& relative = file.relative;
    const fs::path source = root_ / relative;
    if (needs_.new_files.contains(relative)) {
      if (!is_named(relative)) return;
      observer_.warning(fmt::format("the command names the new file '{}', so both sides use it",
                                    relative.string()));
      return copy(relative);
    }
    if (file.is_in_data_set) return add_data(relative);
    // The set-up would take the clone for built, and the jobs would run the checkout's build.
    if (needs_.has_set_up && is_build_stamp(root_, relative)) return;
    // A downloaded model may come with the code that defines it.
    const bool is_of_a_model = source.extension() == ".py" && relative.has_parent_path() &&
                               exists_quietly(source.parent_path() / "config.json");
    if (launch::has_extension(source, " .o .a .pyc ") ||
        (launch::is_code(launch::kind_of(source)) && !is_of_a_model))
      return;
    if (is_checkpoint(relative) || holds_trained_model(source.parent_path()))
      return share_checkpoint(relative);
    add_data(relative);
  }

  /// A checkpoint that a job names is always copied, because the job may write it. A model that has
  /// a `config.json` is loaded by the name of its directory.
  void share_checkpoint(const fs::path& relative) {
    const fs::path folder = relative.parent_path();
    const fs::path& whole =
        !folder.empty() && exists_quietly(root_ / folder / "config.json") ? folder : relative;
    if (!is_named(relative) && !is_needed(whole)) {
      // A job may read all the tensors of a directory, such as `features/*.pt`.
      if (!folder.empty() && !is_in_outputs(relative) && is_needed(folder)) add_data(relative);
      return;
    }
    if (is_named(relative) || is_named(whole) ||
        formats::size_of(root_ / relative) <= kLargestMentionedCheckpoint)
      return copy(relative);
    observer_.note(
        fmt::format("the clones lack the large checkpoint '{}'; if the job reads it, name it by "
                    "its absolute path",
                    relative.string()));
  }

  fs::path root_;
  fs::path tree_;
  const FileNeeds& needs_;
  Observer& observer_;
  DataSnapshot snapshot_;
  std::map<std::string, bool> mentions_;
  std::deque<Entry> queue_;
  std::size_t mirrored_entries_ = 0;
  std::vector<std::pair<std::uintmax_t, fs::path>> data_;  ///< Each file's size and path.
  SharedLinks links_{root_, tree_};
};

/// Tells whether a directory of the checkout, or one above it, holds none of the user's work.
class ForeignDirectories {
 public:
  explicit ForeignDirectories(const GitRepository& repository) : root_(repository.root()) {
    for (const fs::path file : repository.tracked_files()) {
      for (fs::path folder = file.parent_path(); known_.emplace(folder, false).second;)
        folder = folder.parent_path();
    }
    known_.emplace("", false);
  }

  bool include(const fs::path& relative) {
    if (const auto found = known_.find(relative); found != known_.end()) return found->second;
    const bool is_foreign = include(relative.parent_path()) || is_dependency(root_ / relative) ||
                            holds_results_or_build(root_ / relative);
    return known_[relative] = is_foreign;
  }

 private:
  fs::path root_;
  std::map<fs::path, bool> known_;
};

}  // namespace

FileNames find_new_files(const GitRepository& repository) {
  const fs::path& root = repository.root();
  ForeignDirectories foreign(repository);
  FileNames found;
  std::vector<fs::path> small_files;
  for (const fs::path name : list_untracked(repository, "--exclude-standard")) {
    if (foreign.include(name.parent_path()) || !launch::file_status(root / name)) continue;
    const FileKind kind = launch::kind_of(root / name);
    const bool is_settings = kind == FileKind::configuration &&
                             !is_named_like_data(name.parent_path()) && !is_in_outputs(name);
    if (launch::is_code(kind) || is_settings) {
      found.insert(name);
    } else if (!is_data_file(root, name)) {
      small_files.push_back(name);
    }
  }
  // A directory with no tracked file and no code holds data, however small its files are.
  std::set<fs::path> source_folders{""};
  for (const FileNames& names : {repository.tracked_files(), found}) {
    // A tracked file may have become a directory.
    for (const fs::path name : names) source_folders.insert({name, name.parent_path()});
  }
  for (const fs::path& name : small_files) {
    if (source_folders.contains(name.parent_path())) found.insert(name);
  }
  return found;
}

SharedLinks share_untracked_files(const GitRepository& repository, const fs::path& tree,
                                  const FileNeeds& needs, Observer& observer) {
  return Sharing(repository.root(), tree, needs, observer)
      .share_all(list_untracked(repository, "--directory"));
}

void copy_cheaply(const fs::path& from, const fs::path& to) {
  if (share_blocks(from, to)) return;
  fs::copy_file(from, to);
  copy_attributes(from, to);
}

}  // namespace runbench::search
