#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>

#include "runbench/api.hpp"
#include "runbench/plugin/comparison.hpp"
#include "runbench/run.hpp"

namespace runbench {

struct AbOptions {
  struct Variant {
    /// A git revision. If only A has one, B is the working tree as it is when `ab` starts.
    std::string revision;
    Value overrides;  ///< Applied to the suite as by `Suite::override_with`.
  };

  Variant a;  ///< The base.
  Variant b;
  /// The repository of the revisions. If this is empty, it is the repository that holds the suite's
  /// `cwd`, or else the suite's file.
  std::filesystem::path repository;
  std::optional<int> max_repeat;  ///< The most runs of a case on each side. The default is 20.
  std::optional<double> budget;   ///< No pair of runs starts after this many seconds.
};

/// Runs two variants of a suite alternately, repeats each case until it has a verdict, and judges B
/// against A. Errors and stop requests work as for `run`. A failed set-up throws `Aborted`.
RUNBENCH_API Comparison ab(const Suite& suite, const AbOptions& options, Registry& registry,
                           Observer& observer, const std::stop_token& stop = {});

/// Returns whether `ab` wrote this directory, so that `resume_ab` can continue it.
RUNBENCH_API bool holds_ab(const std::filesystem::path& directory);

/// Continues an `ab` that was interrupted or that ended as `unsure`.
RUNBENCH_API Comparison resume_ab(const std::filesystem::path& directory,
                                  const ResumeOptions& options, Registry& registry,
                                  Observer& observer, const std::stop_token& stop = {});

}  // namespace runbench
