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

/// The sweep had begun when runbench itself could not go on, as on a full disk. Finished runs
/// are stored, and `resume` does the rest.
class RUNBENCH_API Aborted : public Error {
 public:
  using Error::Error;
};

/// The suite, or its plugin's environment, asks for a dry run, so there is only a plan.
class RUNBENCH_API DryRun : public Error {
 public:
  explicit DryRun(SuitePlan plan) : Error("this is a dry run"), plan_(std::move(plan)) {}
  const SuitePlan& plan() const { return plan_; }

 private:
  SuitePlan plan_;
};

/// Runs a suite into a new result directory. A job that fails is a result, not an exception: any
/// `Error` but `Aborted` means that nothing was started. A stop request ends the current job and
/// returns what there is.
RUNBENCH_API Results run(const Suite& suite, Registry& registry, Observer& observer,
                         const std::stop_token& stop = {});

struct ResumeOptions {
  bool retry_failed = false;
  /// Suite keys on which no plan depends: `timeout`, `stall`, `startup`, `grace`, `retries`,
  /// `fail_fast`, `devices`, `telemetry`, `pack`, `detach` and `follow`. They hold for this call.
  Value overrides;
  /// As in `AbOptions`, and only for `resume_ab` and `resume_bisect`.
  std::optional<int> max_repeat;
  std::optional<double> budget;
};

/// Does every run of a result directory that never started or was interrupted.
RUNBENCH_API Results resume(const std::filesystem::path& directory, const ResumeOptions& options,
                            Registry& registry, Observer& observer,
                            const std::stop_token& stop = {});

}  // namespace runbench
