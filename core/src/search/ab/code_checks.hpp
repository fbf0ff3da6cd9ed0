// Refusals for variants that would run the same code although they are meant to differ.
#pragma once

#include "search/ab/variant.hpp"
#include "search/git/repository.hpp"

namespace runbench::search {

/// For variants that differ in their settings alone. Throws if their jobs cannot differ.
void check_jobs_differ(const suite::Planned& a, const suite::Planned& b);

/// Throws `Aborted` if the set-up of `later` has replaced what `earlier` runs.
void check_build_is_kept(const Contender& earlier, const Contender& later);

/// For variants that differ in their settings alone, after their set-ups. Throws `Aborted` if one
/// would import from the working directory of the other, as through an editable install.
void check_imports_are_own(const Contender& one, const Contender& other);

/// Two different commits of a repository.
struct RevisionPair {
  const GitRepository& repository;
  std::string first;
  std::string second;
};

/// After its set-up. Throws `Aborted` if a variant whose clone is `tree` would run code that was
/// built, installed or left in the user's checkout.
void check_runs_own_revision(const Contender& contender, const std::filesystem::path& tree,
                             const RevisionPair& revisions);

}  // namespace runbench::search
