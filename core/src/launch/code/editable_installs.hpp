#pragma once

#include <string>
#include <vector>

#include "store/result_directory.hpp"
#include "system/environment.hpp"

namespace runbench::launch {

/// A set-up that search/git/installers.hpp does not cover, such as `conda develop .`, may make a
/// shared Python environment import from a revision's clone. This makes it import from the user's
/// checkout instead, as the same command would have done there. The import hook still gives each
/// job its own revision. Returns the package directories that it has changed.
std::vector<std::string> redirect_editable_installs(const store::ResultDirectory& directory,
                                                    const system::Environment& environment);

}  // namespace runbench::launch
