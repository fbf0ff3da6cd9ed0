// Decides what a clone gets of the files that git does not track.
#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "runbench/observer.hpp"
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
  bool makes_environment = false;         ///< The set-up creates a Python environment itself.
};

/// Makes the checkout's untracked data and environments readable at the same places in the clone,
/// and returns whether a Python environment is among them. Code and build products are left out,
/// because every revision must have its own. Small files and checkpoints are copied, so that a job
/// cannot overwrite the user's, and large data is linked.
bool share_untracked_files(const GitRepository& repository, const std::filesystem::path& tree,
                           const FileNeeds& needs, Observer& observer);

}  // namespace runbench::search
