// Refuses variants that are meant to differ but would run the same code.
#pragma once

#include "search/ab/variant.hpp"
#include "search/git/repository.hpp"

namespace runbench::search {

/// Throws if two variants with different settings have identical jobs.
void check_jobs_differ(const suite::Planned& a, const suite::Planned& b);

/// Throws `Aborted` if the set-up of `later` has replaced what `earlier` runs.
void check_build_is_kept(const Variant& earlier, const Variant& later);

/// Throws `Aborted` if `one` would import from the working directory of `other`, as through an
/// editable install. Call this after the set-ups, for variants that are not revisions.
void check_imports_are_own(const Variant& one, const Variant& other);

struct Revision {
  std::string commit;          ///< It is empty for uncommitted changes.
  std::filesystem::path tree;  ///< The directory that has its files.
};

/// Throws `Aborted` if the variant, which is of the revision `own`, would run code that was built,
/// installed or left in the user's checkout. Call this after its set-up.
void check_runs_own_revision(const Variant& variant, const GitRepository& repository,
                             const Revision& own, const Revision& other);

}  // namespace runbench::search
