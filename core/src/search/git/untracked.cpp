#include "search/git/untracked.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/fs.h>
#include <re2/re2.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "launch/code/code_files.hpp"
#include "runbench/plugin/scanner.hpp"
#include "runbench/read.hpp"
#include "store/directory_lock.hpp"
#include "system/process.hpp"

namespace runbench::search {
namespace fs = std::filesystem;
namespace {

using launch::FileKind;

/// A larger file is data, whatever its name says.
constexpr std::uintmax_t kLargestCopiedFile = std::uintmax_t{4} << 20U;
/// A clone gets copies of this many bytes of small files, and links to the others.
constexpr std::uintmax_t kMostCopiedBytes = std::uintmax_t{32} << 20U;
/// A larger checkpoint is copied only if a command names it.
constexpr std::uintmax_t kLargestMentionedCheckpoint = std::uintmax_t{2} << 30U;
/// A directory with more entries, or at a greater depth, is linked as a whole.
constexpr std::size_t kMostMirroredEntries = 200;
constexpr int kDeepestMirror = 6;

bool exists_quietly(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_python_environment(const fs::path& directory) {
  return exists_quietly(directory / "pyvenv.cfg") || exists_quietly(directory / "conda-meta");
}

/// Returns whether the directory holds other people's software, which all revisions may share.
bool is_dependency(const fs::path& directory) {
  const fs::path name = directory.filename();
  return is_python_environment(directory) || name == "node_modules" || name == ".pixi" ||
         name == "site-packages" || exists_quietly(directory / ".git");
}

bool holds_results_or_build(const fs::path& directory) {
  static const RE2 name(R"(_?build([-_.].*)?|cmake-build-.*|dist|target|.*\.egg-info|__pycache__|)"
                        R"(\.(tox|nox|idea|vscode|ipynb_checkpoints|\w+_cache))");
  return directory.filename() == store::kDefaultParent || is_result_directory(directory) ||
         RE2::FullMatch(directory.filename().native(), name) ||
         exists_quietly(directory / "CMakeCache.txt");
}

/// Returns whether a directory on the relative path is named like one that trainers write.
bool is_in_outputs(const fs::path& relative) {
  static const RE2 name(R"((?i)(^|[/_.-])(checkpoints?|ckpts?|out|outputs?|runs?|logs?|results?|)"
                        R"(saved?|saves|snapshots?|exps?|experiments?|wandb|mlruns|tensorboard|)"
                        R"(work_dirs?|artifacts)([_.-][^/]*|\d*)/)");
  return RE2::PartialMatch(relative.native(), name);
}

bool is_named_like_data(const fs::path& relative) {
  static const RE2 name(R"((?i)data|corpus|input|vocab|tokeniz|(^|/)(train|valid|val|test)[._/])");
  return RE2::PartialMatch(relative.native(), name);
}

bool is_checkpoint(const fs::path& relative) {
  static const RE2 name(R"((?i)checkpoint|ckpt|(^|[_.-])(best|last|latest|final)([_.-]|$)|)"
                        R"(^(model|weights|params)\.(bin|pkl|npz)$)");
  if (is_in_outputs(relative) || RE2::PartialMatch(relative.filename().native(), name)) return true;
  return launch::has_extension(relative, " .pt .pth .keras .h5 .msgpack ") &&
         !is_named_like_data(relative);
}

/// A transformers Trainer saves its arguments beside the model, and a download has none.
bool holds_trained_model(const fs::path& directory) {
  return exists_quietly(directory / "training_args.bin") ||
         exists_quietly(directory / "trainer_state.json");
}

bool is_data_file(const fs::path& root, const fs::path& relative) {
  constexpr std::uintmax_t kLargestSettings = 16 << 10U;
  return launch::has_extension(relative,
                               " .bin .npy .npz .csv .tsv .jsonl .parquet .arrow .pkl .idx .gz .zip"
                               " .tar .zst .safetensors .gguf .model .png .jpg .wav .log ") ||
         is_named_like_data(relative) || is_checkpoint(relative) ||
         formats::size_of(root / relative) > kLargestSettings;
}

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

/// Shares the file's blocks where the file system can, which takes no time and no space.
void copy_cheaply(const fs::path& from, const fs::path& to) {
  formats::write_new(to, "");
  const formats::Descriptor source(::open(from.c_str(), O_RDONLY | O_CLOEXEC));
  const formats::Descriptor target(::open(to.c_str(), O_WRONLY | O_CLOEXEC));
  if (::ioctl(target.get(), FICLONE, source.get()) != 0)
    fs::copy_file(from, to, fs::copy_options::overwrite_existing);
  fs::permissions(to, fs::status(from).permissions());
}

class Sharing {
 public:
  Sharing(fs::path root, fs::path tree, const FileNeeds& needs, Observer& observer)
      : root_(std::move(root)), tree_(std::move(tree)), needs_(needs), observer_(observer) {}

  /// Shares a file or directory that git does not track. What the revision has at that path stays.
  void share(const fs::path& relative, int depth = 0) {
    std::error_code ignored;
    const fs::file_status source = fs::status(root_ / relative, ignored);
    const fs::file_status own = fs::symlink_status(tree_ / relative, ignored);
    if (::access((root_ / relative).c_str(), R_OK) != 0 || !has_place_for(relative)) return;
    if (fs::is_directory(source) && (!fs::exists(own) || fs::is_directory(own))) {
      share_directory(relative, fs::exists(own), depth);
    } else if (fs::is_regular_file(source) && !fs::exists(own)) {
      share_file(relative);
    }
  }

  bool has_linked_environment() const { return has_linked_environment_; }

 private:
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

  void link(const fs::path& relative) const {
    fs::create_symlink(root_ / relative, place_for(relative));
  }

  void share_directory(const fs::path& relative, bool is_in_tree, int depth) {
    const fs::path source = root_ / relative;
    if (holds_results_or_build(source)) return;
    if (is_dependency(source)) {
      const bool is_environment = is_python_environment(source);
      if (is_in_tree || (is_environment && needs_.makes_environment)) return;
      has_linked_environment_ |= is_environment;
      return link(relative);
    }
    if (is_in_outputs(relative / "")) return share_outputs(relative, depth);
    std::vector<fs::path> entries;
    for (const fs::path& entry : fs::directory_iterator(source)) {
      entries.push_back(relative / entry.filename());
      if (!is_in_tree && (entries.size() > kMostMirroredEntries || depth >= kDeepestMirror))
        return link(relative);
    }
    place_for(relative / "");
    for (const fs::path& entry : entries) share(entry, depth + 1);
  }

  /// A job gets a directory of outputs empty, but for the checkpoints that it may start from. It
  /// must not find an empty `checkpoint-500`, since it would try to resume from that.
  void share_outputs(const fs::path& relative, int depth) {
    const bool is_inner =
        is_in_outputs(relative.parent_path() / "") || scan::is_digit(relative.native().back());
    if (depth > kDeepestMirror || (is_inner && !holds_named_path(relative) && !is_needed(relative)))
      return;
    place_for(relative / "");
    std::size_t seen = 0;
    for (const fs::path& entry : fs::directory_iterator(root_ / relative)) {
      const fs::path inside = relative / entry.filename();
      if (++seen <= kMostMirroredEntries || holds_named_path(inside)) share(inside, depth + 1);
    }
  }

  void share_file(const fs::path& relative) {
    const fs::path source = root_ / relative;
    if (needs_.new_files.contains(relative)) {
      if (!is_named(relative)) return;
      observer_.warning(fmt::format("the command names the new file '{}', so both sides use it",
                                    relative.string()));
      return copy_cheaply(source, place_for(relative));
    }
    // A downloaded model may come with the code that defines it.
    const bool is_of_a_model = source.extension() == ".py" && relative.has_parent_path() &&
                               exists_quietly(source.parent_path() / "config.json");
    if (launch::has_extension(source, " .o .a .pyc ") ||
        (launch::is_code(launch::kind_of(source)) && !is_of_a_model))
      return;
    if (is_checkpoint(relative) || holds_trained_model(source.parent_path()))
      return share_checkpoint(relative);
    const std::uintmax_t size = formats::size_of(source);
    if (size > kLargestCopiedFile || copied_bytes_ + size > kMostCopiedBytes) return link(relative);
    copied_bytes_ += size;
    copy_cheaply(source, place_for(relative));
  }

  /// A job may write a checkpoint, so it never gets a link to one. A model that has a `config.json`
  /// is loaded by the name of its directory.
  void share_checkpoint(const fs::path& relative) {
    const fs::path folder = relative.parent_path();
    const fs::path& whole =
        !folder.empty() && exists_quietly(root_ / folder / "config.json") ? folder : relative;
    if (!is_named(relative) && !is_needed(whole)) return;
    if (is_named(relative) || is_named(whole) ||
        formats::size_of(root_ / relative) <= kLargestMentionedCheckpoint)
      return copy_cheaply(root_ / relative, place_for(relative));
    observer_.note(
        fmt::format("the clones lack the large checkpoint '{}'; if the job reads it, name it by "
                    "its absolute path",
                    relative.string()));
  }

  fs::path root_;
  fs::path tree_;
  const FileNeeds& needs_;
  Observer& observer_;
  std::map<std::string, bool> mentions_;
  std::uintmax_t copied_bytes_ = 0;
  bool has_linked_environment_ = false;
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
    for (const fs::path name : names) source_folders.insert(name.parent_path());
  }
  for (const fs::path& name : small_files) {
    if (source_folders.contains(name.parent_path())) found.insert(name);
  }
  return found;
}

bool share_untracked_files(const GitRepository& repository, const fs::path& tree,
                           const FileNeeds& needs, Observer& observer) {
  Sharing sharing(repository.root(), tree, needs, observer);
  for (std::string& name : list_untracked(repository, "--directory")) {
    if (name.ends_with('/')) name.pop_back();
    sharing.share(name);
  }
  return sharing.has_linked_environment();
}

}  // namespace runbench::search
