#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <utility>

#include "runbench/api.hpp"
#include "runbench/observer.hpp"
#include "runbench/plugin/results.hpp"
#include "runbench/registry.hpp"
#include "runbench/suite.hpp"

namespace runbench {

/// Thrown if runbench itself cannot continue a sweep that has begun, as on a full disk. The
/// finished runs are stored, and `resume` does the rest.
class RUNBENCH_API Aborted : public Error {
 public:
  using Error::Error;
};

/// Thrown if the suite or its plugin's environment asks for a dry run. It holds the plan.
class RUNBENCH_API DryRun : public Error {
 public:
  explicit DryRun(SuitePlan plan) : Error("this is a dry run"), plan_(std::move(plan)) {}
  const SuitePlan& plan() const { return plan_; }

 private:
  SuitePlan plan_;
};

/// Runs a suite into a new result directory. A failed job is a result, not an exception. Any
/// `Error` other than `Aborted` means that no job was started. A stop request ends the running
/// jobs, and returns the results so far.
RUNBENCH_API Results run(const Suite& suite, Registry& registry, Observer& observer,
                         const std::stop_token& stop = {});

struct ResumeOptions {
  bool retry_failed = false;
  /// Overrides for this call, of the suite keys on which no plan depends: `timeout`, `stall`,
  /// `startup`, `grace`, `retries`, `fail_fast`, `devices`, `telemetry`, `pack`, `detach` and
  /// `follow`.
  Value overrides;
  /// These two are as in `AbOptions`, and apply only to `ab` and `bisect`.
  std::optional<int> max_repeat;
  std::optional<double> budget;
};

/// Runs each run of a result directory that never started or was interrupted.
RUNBENCH_API Results resume(const std::filesystem::path& directory, const ResumeOptions& options,
                            Registry& registry, Observer& observer,
                            const std::stop_token& stop = {});

}  // namespace runbench
