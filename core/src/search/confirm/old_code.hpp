// Prepares the last good commit for the runs that confirm a regression.
//
// If the old side ran anything of the new code, both sides would be slow, and a real regression
// would pass as a slow night. So whatever casts doubt on the old side makes these functions throw.
// The message completes the sentence "The old code was not used, because ...".
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "search/ab/variant.hpp"
#include "search/git/repository.hpp"

namespace runbench::search {

class OldCode {
 public:
  /// Finds the commit and the settings of the comparison's base. It runs and writes nothing.
  OldCode(const Comparison& comparison, const store::ResultDirectory& sweep,
          SearchContext& context);

  const std::string& commit() const { return commit_; }
  const std::filesystem::path& checkout() const { return repository_.root(); }
  /// Returns where the recorded settings, as the base, differ from those of the sweep.
  const std::vector<Difference>& settings() const { return settings_; }

  /// Clones the commit into `tree`, and plans the suite there with the recorded settings.
  suite::Planned check_out(const std::filesystem::path& tree, SearchContext& context) const;

 private:
  Value document_;
  GitRepository repository_;
  std::string commit_;
  std::vector<Difference> settings_;
};

/// Throws if the old variant, which has been set up in `tree`, would run code from the checkout.
void check_runs_old_code(const Variant& old, const std::filesystem::path& tree,
                         const std::filesystem::path& checkout, const std::string& commit);

/// Returns the differences between a provenance and the sweep's that also affect the old commit
/// now: the machine, the packages, the variables, and the files that git does not track.
std::vector<Difference> environment_changes(const Value& before,
                                            const store::ResultDirectory& sweep);

}  // namespace runbench::search
