#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runbench/observer.hpp"

namespace runbench::search {

/// A user's git checkout. No member writes to it, or to its `.git`.
class GitRepository {
 public:
  /// Returns the checkout that contains the directory, or its nearest parent that exists.
  static std::optional<GitRepository> holding(std::filesystem::path directory);

  const std::filesystem::path& root() const { return root_; }

  /// Return the commit's full id. If there is no such commit, `resolve` throws.
  std::optional<std::string> find(const std::string& revision) const;
  std::string resolve(const std::string& revision) const;
  std::string subject(const std::string& commit) const;
  std::vector<std::string> parents(const std::string& commit) const;
  std::optional<std::string> merge_base(const std::string& one, const std::string& other) const;

  /// Returns the commits from `from` to `to`, both included, following first parents where
  /// possible. The result is empty unless `from` is a proper ancestor of `to`.
  std::vector<std::string> chain(const std::string& from, const std::string& to) const;

  /// Returns whether anything at or below the relative path differs between the commits.
  bool differs(const std::string& one, const std::string& other,
               const std::filesystem::path& path) const;

  bool has_uncommitted_changes() const;
  /// Returns the tracked files, relative to the root.
  std::set<std::string> tracked_files() const;
  /// Returns the submodules that are checked out, by their paths.
  std::map<std::string, GitRepository> submodules() const;

  /// Replaces `tree` with a clone at that commit. The clone shares this repository's objects and
  /// uses its filters. Objects that the repository lacks, as with a partial clone or Git LFS, are
  /// fetched from its remotes into the clone.
  void check_out(const std::string& commit, const std::filesystem::path& tree,
                 Observer& observer) const;

  /// Replaces `tree` with a clone that has the tracked files as they are in the working tree, and
  /// these untracked files. Returns whether it differs from the commit that is checked out.
  bool snapshot(const std::set<std::string>& new_files, const std::filesystem::path& tree,
                Observer& observer) const;

 private:
  explicit GitRepository(std::filesystem::path root) : root_(std::move(root)) {}
  std::set<std::string> changed_files() const;
  void check_out_submodules(const std::string& commit, const std::filesystem::path& tree,
                            Observer& observer) const;

  std::filesystem::path root_;
};

/// Returns the first 12 digits of a commit's id.
std::string short_id(const std::string& commit);

}  // namespace runbench::search
