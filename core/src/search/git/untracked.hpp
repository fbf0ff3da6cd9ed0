// Decides what a clone gets of the files that git does not track.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>

#include "runbench/observer.hpp"
#include "search/git/links.hpp"
#include "search/git/repository.hpp"

namespace runbench::search {

/// Paths of files, relative to the root of a checkout.
using FileNames = std::set<std::string>;

/// Returns the untracked files that are part of the user's change. That leaves out data,
/// checkpoints, environments, result directories and whatever git ignores.
FileNames find_new_files(const GitRepository& repository);

/// What the jobs of a clone say about the files that they need.
struct FileNeeds {
  std::set<std::filesystem::path> named;  ///< The absolute paths that their commands may mean.
  FileNames new_files;                    ///< A clone gets one of these only if it is named.
  bool has_set_up = false;
  bool makes_environment = false;        ///< The set-up creates a Python environment itself.
  bool links_each_package_file = false;  ///< See `SharedLinks::link_environment`.
  /// If it is given, the first clone also puts its files into this directory, and later clones get
  /// those in place of files that have been added, changed or removed since.
  std::filesystem::path snapshot;
};

/// A clone gets copies of this many bytes of data, the smallest files first.
constexpr std::uintmax_t kMostCopiedBytes = std::uintmax_t{256} << 20U;

/// Makes the checkout's untracked data and environments readable at the same places in the clone.
/// Code and build products are left out, because every revision must have its own. The clone gets
/// its own directories and copies of the files, so that a job cannot overwrite the user's. Only
/// what exceeds the limits is linked.
SharedLinks share_untracked_files(const GitRepository& repository,
                                  const std::filesystem::path& tree, const FileNeeds& needs,
                                  Observer& observer);

/// Copies a file with its time and permissions. It shares the blocks where the file system can.
void copy_cheaply(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace runbench::search
