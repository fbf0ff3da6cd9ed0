// Pointing a suite at a private copy of the repository.
#pragma once

#include <filesystem>
#include <string>

#include "search/git/repository.hpp"
#include "suite/planner.hpp"

namespace runbench::search {

/// Throws unless the directory is in a git checkout.
GitRepository named_repository(const std::filesystem::path& directory);

/// The checkout that an anchored suite is about: of those that hold its `cwd`, its file and its
/// path options, the first that has the revision. Throws if there is none at all.
GitRepository repository_of(Value document, const std::string& revision, loader::Catalog& catalog);

/// Plans the anchored suite so that it uses `tree`, a clone, wherever it named the user's checkout.
/// Files that git does not track, such as data, stay where they are. Python imports the clone's
/// modules wherever it would have imported the checkout's.
suite::Planned plan_in_tree(Value document, const GitRepository& repository,
                            const std::filesystem::path& tree, loader::Catalog& catalog,
                            Observer& observer);

}  // namespace runbench::search
