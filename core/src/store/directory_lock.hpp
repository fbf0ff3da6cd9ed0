// Locks a result directory for one writer. Nothing here deletes or overwrites results.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "formats/files.hpp"
#include "runbench/observer.hpp"

namespace runbench::store {

/// The record of a sweep in its result directory.
constexpr const char* kSweepFile = "sweep.json";
/// The records of searches, whose directories hold a result directory for each variant.
constexpr const char* kAbFile = "ab.json";
constexpr const char* kBisectFile = "bisect.json";
/// The folder of a sweep's directory that holds the runs that confirm its suspected regressions.
constexpr const char* kConfirmFolder = "confirm";

constexpr const char* kDefaultParent = "runbench-results";

/// The lock is held until this object is destroyed, or its process dies.
struct DirectoryLock {
  std::filesystem::path directory;  ///< Absolute.
  formats::Descriptor file;
};

/// Throws if another runbench holds the directory.
DirectoryLock lock_existing(const std::filesystem::path& directory);

/// Returns whether a runbench holds the path, or a directory above it, and so may be timing a job.
bool is_being_filled(const std::filesystem::path& path);

/// Returns whether a directory that was locked has since been moved or deleted.
bool has_lost_its_lock(const std::filesystem::path& directory);

/// Throws if that file of the directory is gone, as when the directory was moved or deleted.
void check_is_in_place(const std::filesystem::path& directory, const char* file);

/// Returns the directory itself, and the result directories that a search would keep in it.
std::vector<std::filesystem::path> result_directories_in(const std::filesystem::path& directory);

/// Throws if `claim` would refuse what the directory holds. It changes nothing.
void check_claimable(const std::filesystem::path& directory,
                     const std::function<bool()>& holds_other_results);

/// Locks `directory` and leaves it empty. Earlier results of any tool move to a numbered sibling,
/// and any other contents are refused. Before it moves them, and with the lock held, it calls
/// `keeps_results`, which may throw, or return true to take the directory as it is.
DirectoryLock claim(const std::filesystem::path& directory,
                    const std::function<bool()>& holds_other_results,
                    const std::function<bool()>& keeps_results, Observer& observer);

/// Creates and locks `runbench-results/<UTC time>-<plugin>`, with a number added if that exists.
DirectoryLock claim_default(const std::string& plugin);

}  // namespace runbench::store
