// Finds changes of the user's data that a clone has only links to. Runs before and after such a
// change cannot be compared.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace runbench::search {

/// Returns the directory of a clone that holds the copy-on-write library and its files.
std::filesystem::path links_directory(const std::filesystem::path& tree);

/// This file of that directory lists what the links lead to. Each path ends with a NUL byte.
constexpr const char* kLinkedDataFile = "linked-data";

/// Returns whether a link with this target was made by `SharedLinks`.
bool is_shared_target(const std::string& target);

/// Returns whether a job has opened, listed or replaced the shared link.
bool was_used(const std::filesystem::path& link);

/// Linux sets a link's time of access when any process follows the link, unless the file system is
/// mounted with `noatime`. After `forget_access`, `mark_if_followed` therefore makes `was_used`
/// true for a link that a process without the library has followed.
void forget_access(const std::filesystem::path& link);
void mark_if_followed(const std::filesystem::path& link);

/// If a job has run a program that bypasses the library, or has reached a process outside the job,
/// any linked data may have been read or written. This then looks through the data of the clones,
/// and records what has changed. If it stops after `most_entries`, the next call looks again.
void record_unseen_changes(const std::vector<std::filesystem::path>& trees,
                           std::size_t most_entries = SIZE_MAX);

/// Returns the changed files and directories that the library or the function above has recorded.
std::set<std::string> recorded_changes(const std::filesystem::path& tree);

/// Returns the programs that the library has not let a job or the set-up start.
std::vector<std::string> refused_programs(const std::filesystem::path& tree);

}  // namespace runbench::search
