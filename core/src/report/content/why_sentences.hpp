// The sentences that say what an analysis of traces found.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "report/document/document.hpp"
#include "runbench/why.hpp"

namespace runbench::reports {

/// Writes milliseconds with a precision that is the same for all times of a report.
class TimeFormat {
 public:
  explicit TimeFormat(const StepAnalysis& analysis);

  std::string text(double time) const;
  Cell cell(double time) const { return {text(time), time}; }
  /// Returns the time with its sign, and with a colour if it stands out.
  Cell change(double time, bool stands_out = false) const;

 private:
  int decimals_;
};

std::string part_name(StepCategory category);
std::string calls_text(double calls);
bool is_hardware(const Difference& difference);

/// Returns the causes with those first that moved the step in the direction of the verdict.
std::vector<StepCause> leading_causes_first(const StepAnalysis& analysis);

/// Returns the step times behind the verdict: those of the measured runs, or else of the traces.
std::pair<double, double> judged_step_times(const StepAnalysis& analysis);

/// Gives the step time or its change, after any difference in the hardware.
std::string summary_of(const StepAnalysis& analysis);

/// Says what changed and how certain that is, or for one side where most of the time goes.
std::string finding_text(const StepAnalysis& analysis);

/// Says what the profiled runs add to the report of a regression. It may be empty.
std::string profile_text(const StepAnalysis& analysis);

}  // namespace runbench::reports
