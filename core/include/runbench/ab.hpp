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
    std::string revision;  ///< Of git. Either both variants have one, or neither.
    Value overrides;       ///< Laid over the suite, as by `Suite::override_with`.
  };

  Variant a;  ///< The base.
  Variant b;
  /// Whose revisions they are. If empty, the one that holds the suite's `cwd`, or else its file.
  std::filesystem::path repository;
  std::optional<int> max_repeat;  ///< The most runs a side of an undecided case; by default 20.
  std::optional<double> budget;   ///< Seconds of this call, after which no pair of runs starts.
};

/// Runs two variants of a suite turn about, repeating each case until it is decided, and judges B
/// against A. Errors and stop requests are as for `run`; a set-up that fails is `Aborted`.
RUNBENCH_API Comparison ab(const Suite& suite, const AbOptions& options, Registry& registry,
                           Observer& observer, const std::stop_token& stop = {});

/// Whether `ab` left this directory, so that it is for `resume_ab`.
RUNBENCH_API bool holds_ab(const std::filesystem::path& directory);

/// Goes on with the directory that `ab` left, whether it was cut short or ended unsure.
RUNBENCH_API Comparison resume_ab(const std::filesystem::path& directory,
                                  const ResumeOptions& options, Registry& registry,
                                  Observer& observer, const std::stop_token& stop = {});

}  // namespace runbench
