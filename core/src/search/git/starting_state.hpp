// Gives each run in a clone the same files, so that no run resumes from an earlier one.
#pragma once

#include <filesystem>

#include "runbench/observer.hpp"

namespace runbench::search {

struct Clone {
  std::filesystem::path tree;
  std::filesystem::path checkout;  ///< The user's checkout, which has the originals of its data.
};

/// The first call for a clone records its files. Later calls, also by other processes, remove the
/// files that jobs have added, and restore those that they have changed or deleted. Environments,
/// caches, build products and downloaded data stay, because each run would have to make them again.
void restore_starting_state(const Clone& clone, Observer& observer);

}  // namespace runbench::search
