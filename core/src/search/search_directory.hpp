// The directory of an `ab` or a `bisect`, as docs/searching.md lays out.
#pragma once

#include <filesystem>
#include <functional>

#include "search/variant.hpp"

namespace runbench::search {

/// A suite that has been checked by planning it in the user's own checkout.
struct CheckedSuite {
  suite::Planned planned;
  Value document;  ///< Anchored, and with no baseline.
};

CheckedSuite check_suite(Suite suite, const Value& overrides, SearchContext& context);

/// Takes the directory that the suite's `out` names, or a new one, and lets `fill` write into it.
/// If that throws, what it wrote is removed.
store::DirectoryLock start_search(const Suite& suite, const std::string& default_name,
                                  Observer& observer,
                                  const std::function<void(const std::filesystem::path&)>& fill);

/// Plans name their work trees by whole paths, so a search cannot go on in another place.
void check_has_not_moved(const std::filesystem::path& began_in, const std::filesystem::path& root);

}  // namespace runbench::search
