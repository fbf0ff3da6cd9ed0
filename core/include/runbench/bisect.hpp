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
  /// The remaining members are as in `AbOptions`. `max_repeat` applies to each comparison.
  std::filesystem::path repository;
  std::optional<int> max_repeat;
  std::optional<double> budget;
};

struct Bisection {
  struct Commit {
    std::string id;
    std::string subject;
  };
  /// The comparison of one commit with the good commit.
  struct Probe {
    Commit commit;
    /// The verdict is normally `same` or `worse`. The search skips a commit that is `unsure`, or
    /// that is `unchecked` because it did not build or run. The note then gives the reason.
    MetricChange change;
  };

  Comparison ends;  ///< The comparison of the bad commit with the good one.
  /// The case and the metric that were bisected. They have the clearest regression in `ends`.
  std::string case_id;
  std::string metric;
  std::vector<Probe> probes;  ///< In the order in which they were tested.
  /// The commits that may be the first bad one, oldest first. This is empty if there is no
  /// significant regression.
  std::vector<Commit> suspects;
  std::vector<std::string> warnings;
  NextStep next;
};

/// Finds the first commit that is slower, uses more memory or gives different values. Errors and
/// stop requests work as for `ab`.
RUNBENCH_API Bisection bisect(const Suite& suite, const BisectOptions& options, Registry& registry,
                              Observer& observer, const std::stop_token& stop = {});

/// Returns whether `bisect` wrote this directory, so that `resume_bisect` can continue it.
RUNBENCH_API bool holds_bisect(const std::filesystem::path& directory);

/// Continues an interrupted `bisect`. It cannot change `max_repeat` or retry failed runs.
RUNBENCH_API Bisection resume_bisect(const std::filesystem::path& directory,
                                     const ResumeOptions& options, Registry& registry,
                                     Observer& observer, const std::stop_token& stop = {});

/// Formats a bisection. The format is a name that `bisect --format` takes.
RUNBENCH_API std::string report(const Bisection& bisection, const std::string& format);

}  // namespace runbench
