// Plans a suite so that it runs in a private clone of the repository.
#pragma once

#include <filesystem>
#include <string>

#include "search/git/repository.hpp"
#include "search/git/untracked.hpp"
#include "suite/planner.hpp"

namespace runbench::search {

/// Throws unless the directory is in a git checkout.
GitRepository named_repository(const std::filesystem::path& directory);

/// Returns the first checkout that has the revision, among those that contain the suite's `cwd`,
/// its file and its path options. Throws if none of those is in a checkout. The paths must be
/// absolute.
GitRepository repository_of(Value document, const std::string& revision, loader::Catalog& catalog);

/// Plans the suite with `tree`, a clone, wherever it named the user's checkout. The suite's paths
/// must be absolute. Python imports the clone's modules wherever it would have imported the
/// checkout's. The clone gets the untracked data and environments. The new files in `needs` count
/// as tracked, and this function adds what the plans need.
suite::Planned plan_in_tree(Value document, const GitRepository& repository,
                            const std::filesystem::path& tree, loader::Catalog& catalog,
                            Observer& observer, FileNeeds needs = {});

}  // namespace runbench::search
