#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runbench/bisect.hpp"
#include "search/ab/variant.hpp"
#include "search/git/repository.hpp"

namespace runbench::search {

/// The commits from a good one to a bad one. Each is checked out, planned and set up at most once,
/// when it is first needed.
class CommitRange {
 public:
  /// Throws unless `good` is an ancestor of `bad`. The suite's paths must be absolute.
  CommitRange(GitRepository repository, const std::string& good, const std::string& bad,
              Value document, SearchContext& context);

  const GitRepository& repository() const { return repository_; }
  std::size_t size() const { return commits_.size(); }
  const std::string& id(std::size_t index) const { return commits_.at(index); }
  Bisection::Commit commit(std::size_t index) const;

  /// Returns the commit's variant in the search's directory, which it creates or reopens. Throws if
  /// the suite cannot be planned at that commit.
  Variant& variant_of(std::size_t index, const std::filesystem::path& root);

  /// Runs the commit's set-up. Returns the reason if the commit cannot be run.
  std::optional<std::string> prepare(std::size_t index, const std::filesystem::path& root);

 private:
  suite::Planned plan(std::size_t index, const std::filesystem::path& tree);

  GitRepository repository_;
  std::vector<std::string> commits_;
  Value document_;
  SearchContext& context_;
  std::map<std::size_t, std::unique_ptr<Variant>> variants_;
};

}  // namespace runbench::search
