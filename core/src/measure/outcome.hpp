// Decides whether a run passed, and why it did not. A run with missing evidence never passes.
#pragma once

#include <vector>

#include "measure/log_reader.hpp"
#include "runbench/plugin/results.hpp"
#include "system/job_exit.hpp"

namespace runbench::measure {

/// Returns whether the failure is only a tracker's note that the job ended badly. It names no
/// cause.
bool only_records_an_exit(const Failure& failure);

/// Decides from the text of the log alone.
RunResult outcome_of_log(Findings findings);

/// Decides from the text and from how each command ended. The findings are those of the last
/// command if that one failed, and otherwise the trainer's.
RunResult outcome_of_run(Findings findings, const std::vector<system::JobExit>& exits);

/// Sets the run's failure, and the status that goes with it.
void fail(RunResult& run, Failure failure);

/// Returns whether the failure is the job's own fault, and not one that a job also shows when it is
/// ended from outside.
bool is_own_fault(const Failure& failure);

/// Fails the run with a cause from outside, unless the run had failed by its own fault.
void blame(RunResult& run, const Failure& cause);

/// Returns whether the run was ended from outside, so that `resume` repeats it.
bool was_interrupted(const RunResult& run);

/// Returns whether the run was interrupted or has not been started.
bool is_undone(const RunResult& run);

}  // namespace runbench::measure
