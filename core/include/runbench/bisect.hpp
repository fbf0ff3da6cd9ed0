#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "runbench/api.hpp"
#include "runbench/plugin/comparison.hpp"
#include "runbench/run.hpp"

namespace runbench {

struct BisectOptions {
  std::string good;  ///< An ancestor of `bad`.
  std::string bad;
  /// The rest are as in `AbOptions`. `max_repeat` holds for each comparison.
  std::filesystem::path repository;
  std::optional<int> max_repeat;
  std::optional<double> budget;
};

struct Bisection {
  struct Commit {
    std::string id;
    std::string subject;
  };
  /// One commit, held against the good end.
  struct Probe {
    Commit commit;
    /// `same` or `worse`. The search stepped round one that is `unsure`, or that did not build or
    /// run and so is `unchecked`; its note says why.
    MetricChange change;
  };

  Comparison ends;      ///< The bad end against the good one, in every case.
  std::string case_id;  ///< What the search followed: the clearest loss between the ends.
  std::string metric;
  std::vector<Probe> probes;  ///< In the order tried.
  /// The commits that may be the first bad one, oldest first. Empty if no loss was found.
  std::vector<Commit> suspects;
  std::vector<std::string> warnings;
  NextStep next;
};

/// Finds the first commit that is slower, larger or numerically different. Errors and stop requests
/// are as for `ab`.
RUNBENCH_API Bisection bisect(const Suite& suite, const BisectOptions& options, Registry& registry,
                              Observer& observer, const std::stop_token& stop = {});

/// Whether `bisect` left this directory, so that it is for `resume_bisect`.
RUNBENCH_API bool holds_bisect(const std::filesystem::path& directory);

/// Goes on with the directory that `bisect` left. `max_repeat` cannot change, nor can failed runs
/// be tried again.
RUNBENCH_API Bisection resume_bisect(const std::filesystem::path& directory,
                                     const ResumeOptions& options, Registry& registry,
                                     Observer& observer, const std::stop_token& stop = {});

/// As `terminal` text or as `json`.
RUNBENCH_API std::string report(const Bisection& bisection, const std::string& format);

}  // namespace runbench
