#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runbench/observer.hpp"

namespace runbench::search {

/// A user's checkout. Nothing here writes to it, or to its `.git`.
class GitRepository {
 public:
  /// The checkout that the directory, or the nearest that exists above it, lies in.
  static std::optional<GitRepository> holding(std::filesystem::path directory);

  const std::filesystem::path& root() const { return root_; }

  /// The full id of the commit. Where there is none, `resolve` throws.
  std::optional<std::string> find(const std::string& revision) const;
  std::string resolve(const std::string& revision) const;
  std::string subject(const std::string& commit) const;
  std::vector<std::string> parents(const std::string& commit) const;
  std::optional<std::string> merge_base(const std::string& one, const std::string& other) const;

  /// A chain of parents from `from` to `to`, both included, that keeps to first parents where it
  /// can. Empty unless `from` is a proper ancestor of `to`.
  std::vector<std::string> chain(const std::string& from, const std::string& to) const;

  /// Whether anything at or below the relative path differs between the commits.
  bool differs(const std::string& one, const std::string& other,
               const std::filesystem::path& path) const;

  bool has_uncommitted_changes() const;
  /// Relative to the root.
  std::set<std::string> tracked_files() const;

  /// Makes `tree` a clone at that commit, in place of whatever is there. It borrows this
  /// repository's objects and uses its filters. What the repository lacks, as a partial clone or
  /// Git LFS may, is fetched from its remotes into the clone.
  void check_out(const std::string& commit, const std::filesystem::path& tree,
                 Observer& observer) const;

 private:
  explicit GitRepository(std::filesystem::path root) : root_(std::move(root)) {}
  void check_out_submodules(const std::string& commit, const std::filesystem::path& tree,
                            Observer& observer) const;

  std::filesystem::path root_;
};

/// Enough of a commit's id to name it.
std::string short_id(const std::string& commit);

}  // namespace runbench::search
