#include "store/directory_lock.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "runbench/read.hpp"
#include "system/wait_until.hpp"

namespace runbench::store {
namespace fs = std::filesystem;
namespace {

constexpr const char* kLockFile = ".lock";

/// Returns whether the directory is empty, apart from the lock and the temporary file that a
/// runbench leaves if it dies before it has stored the sweep.
bool holds_nothing(const fs::path& directory) {
  std::error_code moved;
  return std::all_of(fs::directory_iterator(directory, moved), {}, [](const fs::path& entry) {
    const std::string name = entry.filename();
    return name == kLockFile || name.starts_with(fmt::format(".{}.", kSweepFile));
  });
}

/// Returns whether the directory holds only what a runbench leaves if it dies while it sets up a
/// search, before it has stored the search's record.
bool holds_start_of_search(const fs::path& directory) {
  const auto is_ours = [](const fs::path& entry) {
    constexpr std::array kNames{kLockFile, ".gitignore", "suite.json", "trees",
                                "a",       "b",          "commits"};
    const std::string name = entry.filename();
    return std::ranges::count(kNames, name) > 0 ||
           (name.starts_with('.') && name.ends_with(".tmp"));
  };
  std::error_code moved;
  return fs::exists(directory / kLockFile) &&
         std::all_of(fs::directory_iterator(directory, moved), {}, is_ours);
}

/// Returns false for a file that cannot be checked, as during an outage of its file system.
bool is_gone(const fs::path& file) {
  std::error_code unknown;
  return !fs::exists(file, unknown) && !unknown;
}

fs::path free_sibling(const fs::path& directory) {
  for (int number = 1;; ++number) {
    fs::path sibling = fmt::format("{}.{}", directory.string(), number);
    if (!fs::exists(fs::symlink_status(sibling))) return sibling;
  }
}

/// Retries for a second, since a child that a killed runbench had just forked shares the lock
/// until it calls exec. Any other error means a file system without locks, which is no reason to
/// refuse the work.
bool take_lock(const formats::Descriptor& file) {
  return system::wait_until(
      [&] { return ::flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; },
      std::chrono::seconds(1));
}

/// While we waited for the lock, its holder may have moved the directory aside and made a new one.
bool is_still_in_place(const DirectoryLock& lock) {
  struct stat held {};
  struct stat named {};
  return ::fstat(lock.file.get(), &held) == 0 &&
         ::stat((lock.directory / kLockFile).c_str(), &named) == 0 && held.st_dev == named.st_dev &&
         held.st_ino == named.st_ino;
}

}  // namespace

DirectoryLock lock_existing(const fs::path& directory) {
  std::error_code moved;
  DirectoryLock lock{fs::canonical(directory, moved),
                     formats::Descriptor(::open((directory / kLockFile).c_str(),
                                                O_RDWR | O_CREAT | O_CLOEXEC, 0666))};
  if (!lock.file) throw formats::file_error("write to", directory);
  if (moved || !take_lock(lock.file) || !is_still_in_place(lock)) {
    throw Error(fmt::format("'{}' is in use by another runbench", directory.string()),
                "wait for it, or choose another directory; 'runbench report' shows its progress");
  }
  return lock;
}

/// Unlike `system::is_locked`, this needs no write access, since the sweep may be another user's.
bool is_being_filled(const fs::path& path) {
  std::error_code unknown;
  for (fs::path place = fs::canonical(path, unknown); place.has_relative_path();
       place = place.parent_path()) {
    const formats::Descriptor file(
        ::open((place / kLockFile).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (file && ::flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) return true;
  }
  return false;
}

bool has_lost_its_lock(const fs::path& directory) { return is_gone(directory / kLockFile); }

void check_is_in_place(const fs::path& directory, const char* file) {
  if (is_gone(directory / file))
    throw Error(fmt::format("'{}' was moved or deleted", (directory / file).string()));
}

std::vector<fs::path> result_directories_in(const fs::path& directory) {
  std::vector<fs::path> roots{directory, directory / "a", directory / "b",
                              directory / kConfirmFolder / "a", directory / kConfirmFolder / "b"};
  std::error_code ignored;
  roots.insert(roots.end(), fs::directory_iterator(directory / "commits", ignored), {});
  return roots;
}

void check_claimable(const fs::path& directory, const std::function<bool()>& holds_other_results) {
  if (!fs::is_directory(directory) || holds_nothing(directory) || is_result_directory(directory) ||
      holds_start_of_search(directory) || holds_other_results())
    return;
  throw Error(fmt::format("'{}' is not empty, and holds no earlier results", directory.string()),
              "choose a new or empty directory");
}

DirectoryLock claim(const fs::path& directory, const std::function<bool()>& holds_other_results,
                    const std::function<bool()>& keeps_results, Observer& observer) {
  formats::make_directories(directory);
  check_claimable(directory, holds_other_results);
  DirectoryLock lock = lock_existing(directory);
  if (holds_nothing(directory) || keeps_results()) return lock;

  const fs::path sibling = free_sibling(lock.directory);
  if (::rename(lock.directory.c_str(), sibling.c_str()) != 0)
    throw formats::file_error("move aside", directory);
  observer.note(fmt::format("the earlier results are now in {}", sibling.string()));
  return claim(lock.directory, holds_other_results, keeps_results, observer);
}

DirectoryLock claim_default(const std::string& plugin) {
  const fs::path parent = kDefaultParent;
  formats::make_directories(parent);
  const fs::path wanted =
      parent / fmt::format("{:%Y%m%dT%H%M%SZ}-{}", fmt::gmtime(std::time(nullptr)), plugin);
  for (fs::path directory = wanted;; directory = free_sibling(wanted)) {
    if (::mkdir(directory.c_str(), 0777) == 0) return lock_existing(directory);
    if (errno != EEXIST) throw formats::file_error("create", directory);
  }
}

}  // namespace runbench::store

/// A project may have a `sweep.json` of its own, so the record alone proves nothing. The lock file
/// alone is not enough either, and it is missing from copies that leave out hidden files.
bool runbench::is_result_directory(const std::filesystem::path& path) {
  const auto has = [&](const char* name) {
    std::error_code unreadable;
    return std::filesystem::exists(path / name, unreadable);
  };
  const auto holds = [&](const char* record, const char* folder) {
    return has(record) && (has(store::kLockFile) || has(folder));
  };
  return holds(store::kSweepFile, "runs") || holds(store::kAbFile, "a") ||
         holds(store::kBisectFile, "commits");
}
