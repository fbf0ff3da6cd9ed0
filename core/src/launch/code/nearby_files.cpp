// Classifies files, and lists the directories and checkouts that the jobs use. The cost of
// the listing is bounded, even beside a data set.
#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <tuple>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "launch/code/code_files.hpp"
#include "runbench/plugin/scanner.hpp"
#include "runbench/read.hpp"
#include "store/directory_lock.hpp"
#include "system/process.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

/// The most entries that are listed in all the directories below those that the jobs use.
constexpr int kMostEntries = 50'000;
/// A directory that shows no code among this many entries holds data.
constexpr int kMostEntriesWithoutCode = 1000;

/// Calls `visit` until it returns false. An entry that cannot be read ends the listing.
template <class Visit>
void list_directory(const fs::path& directory, Visit visit) {
  std::error_code error;
  for (fs::directory_iterator entry(directory, error);
       !error && entry != fs::directory_iterator() && visit(*entry);)
    entry.increment(error);
}

/// Many programs load `.env` without being told its name.
bool is_hidden(const fs::path& file) {
  const std::string name = file.filename();
  return name.starts_with('.') && !name.starts_with(".env");
}

class DirectoryWalk {
 public:
  DirectoryWalk(NearbySearch search, std::map<std::string, CodeFile>& files)
      : search_(std::move(search)), files_(files) {}

  void run() {
    for (const fs::path& root : std::set(search_.roots)) add_checkout_of(root);
    walk();
  }

 private:
  void add_checkout_of(const fs::path& folder) {
    // pyenv and Homebrew install Python inside their own checkouts.
    if (folder.filename() == "bin" && file_status(folder / "python3")) return;
    const auto top = system::ask_git(folder, {"rev-parse", "--show-toplevel"});
    if (!top || *top == search_.ignored_checkout || !checkouts_.insert(*top).second) return;
    search_.roots.insert(*top);
    const auto names = system::ask_git(*top, {"ls-files", "-z", "--recurse-submodules"});
    for (const std::string& name : formats::split(names.value_or(""), {"\0", 1})) {
      const fs::path file = fs::path(*top) / name;
      if (name.empty() || formats::relative_inside(file, search_.results)) continue;
      if (CodeFile* entry = add(file)) {
        entry->is_tracked = true;
        entry->is_data = false;
      }
    }
  }

  /// Returns null for a log or a note that no command or script names.
  CodeFile* add(const fs::path& file) {
    if (const auto known = files_.find(file); known != files_.end()) return &known->second;
    const FileKind kind = kind_of(file);
    const bool is_data = kind == FileKind::other && !is_json_configuration(file);
    if (is_data && is_log_or_note(file)) return nullptr;
    return &(files_[file] = {.kind = kind, .is_data = is_data});
  }

  /// Directories with the fewest ancestors that hold no code come first, so data comes last.
  void walk() {
    using Pending = std::tuple<int, int, fs::path>;  // Those ancestors, the depth, and the path.
    std::set<Pending> pending;
    for (const fs::path& root : search_.roots) pending.emplace(0, 0, root);
    std::set<fs::path> visited;
    std::error_code ignored;
    for (int entries = 0; !pending.empty();) {
      const auto [without_code, depth, folder] =
          std::move(pending.extract(pending.begin()).value());
      if (depth > 0 && (entries > kMostEntries || holds_no_code(folder))) continue;
      const fs::path real = fs::canonical(folder, ignored);
      if (is_system_path(real) || real == search_.ignored_checkout || !visited.insert(real).second)
        continue;
      std::vector<fs::path> children;
      bool has_code = false;
      list_directory(folder, [&, is_root = depth == 0, seen = 0](const auto& entry) mutable {
        if (entry.is_directory(ignored)) {
          children.push_back(entry.path());
        } else if (const CodeFile* file = is_hidden(entry) ? nullptr : add(entry)) {
          has_code |= is_code(file->kind);
        }
        entries += is_root ? 0 : 1;
        return is_root || has_code || ++seen < kMostEntriesWithoutCode;
      });
      for (fs::path& child : children)
        pending.emplace(without_code + (has_code ? 0 : 1), depth + 1, std::move(child));
    }
  }

  NearbySearch search_;
  std::map<std::string, CodeFile>& files_;
  std::set<std::string> checkouts_;
};

}  // namespace

bool has_extension(const fs::path& file, std::string_view extensions) {
  return formats::is_among(extensions, file.extension().native());
}

FileKind kind_of(const fs::path& file, bool is_named) {
  if (has_extension(file, kScriptExtensions) ||
      formats::is_among(" Makefile CMakeLists.txt ", file.filename().native()))
    return FileKind::script;
  if (has_extension(file, " .so .jar ") || scan::contains(file.filename().native(), ".so."))
    return FileKind::binary;
  if (file.filename() == ".env" || has_extension(file, kConfigurationExtensions))
    return FileKind::configuration;
  if (is_named || (!file.has_extension() && ::access(file.c_str(), X_OK) == 0)) {
    const std::string head = file_status(file) ? first_bytes(file, 4) : "";
    if (head.starts_with("#!")) return FileKind::script;
    if (head == "\177ELF") return FileKind::binary;
  }
  return FileKind::other;
}

bool is_json_configuration(const fs::path& file) {
  const std::string name = file.parent_path().filename() / file.filename();
  return name.ends_with(".json") && scan::contains(name, "conf");
}

bool is_log_or_note(const fs::path& file) {
  static const RE2 pattern(
      R"((?i)\.(md|rst|org|ipynb|html|pdf|svg|log|out|err|pid|lock|tmp|bak|pyc)(\.\d+)?$|~$)"
      R"(|\.(tex|bib|docx|pptx|orig|rej|swp)$|/#[^/]*#$)"
      R"(|/(logs?|notes|reports|results|docs|plots)/[^/]*$|tfevents[^/]*$)"
      R"(|([/_.-](logs?|notes?|todo|readme|changelog|reports?|results?)|/(std)?(out|output|err)))"
      R"(([_-][^/.]*|\d*)(\.(txt|json|csv|xml))?$)",
      RE2::Latin1);
  return RE2::PartialMatch(file.native(), pattern);
}

bool is_named_like_output(const fs::path& file) {
  static const RE2 pattern(
      R"((?i)(^|[/_.-])(best|cache[ds]?|checkpoints?|ckpts?|last|latest|out|outputs?|runs|saved?))"
      R"(([/_.\d-]|$))",
      RE2::Latin1);
  return is_log_or_note(file) ||
         RE2::PartialMatch((file.parent_path().filename() / file.filename()).native(), pattern);
}

bool is_system_path(const fs::path& path) {
  return std::ranges::any_of(
      std::array{"/bin/", "/sbin/", "/lib/", "/lib64/", "/usr/bin/", "/usr/sbin/", "/usr/lib/",
                 "/usr/lib64/", "/usr/share/", "/etc/", "/dev/", "/proc/", "/sys/"},
      [text = path.string() + '/'](const char* root) { return text.starts_with(root); });
}

bool holds_no_code(const fs::path& directory) {
  const std::string name = directory.filename();
  if (name.starts_with('.') || name == store::kDefaultParent ||
      formats::is_among(" __pycache__ node_modules site-packages wandb mlruns ", name))
    return true;
  std::error_code ignored;
  return is_result_directory(directory) || fs::exists(directory / "pyvenv.cfg", ignored) ||
         fs::exists(directory / "conda-meta", ignored) ||
         fs::exists(directory / "CACHEDIR.TAG", ignored);
}

std::optional<FileStatus> file_status(const std::string& file) {
  struct stat status {};
  if (::stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const auto nanoseconds = [](timespec time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; };
  return FileStatus{status.st_size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
}

std::string first_bytes(const fs::path& file, std::int64_t count) {
  std::string bytes(static_cast<std::size_t>(count), '\0');
  std::ifstream stream(file, std::ios::binary);
  bytes.resize(static_cast<std::size_t>(stream.read(bytes.data(), count).gcount()));
  return bytes;
}

std::int64_t checksum_of(const fs::path& file, std::int64_t size) {
  std::ifstream stream(file, std::ios::binary);
  std::vector<char> block(static_cast<std::size_t>(std::min<std::int64_t>(size, 1 << 16)));
  uLong sum = 0;
  for (; size > 0 && stream; size -= stream.gcount()) {
    stream.read(block.data(), std::min(size, std::ssize(block)));
    sum = ::crc32(sum, reinterpret_cast<const Bytef*>(block.data()),
                  static_cast<uInt>(stream.gcount()));
  }
  return static_cast<std::int64_t>(sum);
}

void add_nearby_files(NearbySearch search, std::map<std::string, CodeFile>& files) {
  DirectoryWalk(std::move(search), files).run();
}

bool holds_python_module(const fs::path& directory) {
  bool found = false;
  list_directory(directory, [&, seen = 0](const fs::path& file) mutable {
    found = file.extension() == ".py";
    return !found && ++seen < kMostEntriesWithoutCode;
  });
  return found;
}

std::vector<fs::path> libraries_in(const fs::path& directory) {
  std::vector<fs::path> libraries;
  list_directory(directory, [&](const fs::path& file) {
    if (scan::contains(file.filename().native(), ".so")) libraries.push_back(file);
    return true;
  });
  return libraries;
}

}  // namespace runbench::launch
