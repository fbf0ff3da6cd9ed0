// Lists the directories and checkouts that the jobs use, at a cost that is bounded beside data
// sets.
#pragma once

#include <vector>

#include "launch/code/code_files.hpp"

namespace runbench::launch {

constexpr std::int64_t kSmallFileBytes = 1 << 20;

struct NearbySearch {
  std::set<std::filesystem::path> roots;
  std::filesystem::path results;            ///< Tracked files in this directory are left out.
  std::filesystem::path ignored_checkout;   ///< The user's own, if the jobs run a revision's clone.
  std::optional<std::int64_t> built_since;  ///< See `find_code`.
};

/// Adds the code and configuration below the roots, and the tracked files of their checkouts.
void add_nearby_files(NearbySearch search, std::map<std::string, CodeFile>& files);

bool holds_python_module(const std::filesystem::path& directory);
std::vector<std::filesystem::path> libraries_in(const std::filesystem::path& directory);

}  // namespace runbench::launch
