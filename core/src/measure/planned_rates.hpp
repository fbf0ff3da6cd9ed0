// A transformers Trainer divides its planned work by its time, even if it stopped early. These
// functions correct such rates where the steps were counted, and withhold them where the evidence
// only suggests a stop.
#pragma once

#include <optional>

#include "runbench/plugin/results.hpp"

namespace runbench::measure {

struct Findings;

/// A parser records this fact if its speeds are a Trainer's planned work over its time, and no
/// count of steps in the log confirms that work. Its value is `kPlanUnconfirmed` unless something
/// else, such as the learning rate, shows that the plan was carried out.
constexpr const char* kPlannedRatesFact = "planned_rates";
constexpr const char* kPlanUnconfirmed = "unconfirmed";
/// The parser adds this fact, with its reason, if the Trainer probably stopped early.
constexpr const char* kEarlyStopFact = "early_stop";
/// The probe's figure and a tracker's fact of this name are the steps that the Trainer took.
constexpr const char* kCountedSteps = "counted_steps";
/// A withheld throughput is kept under this name, from which a comparison learns the planned work.
constexpr const char* kPlannedThroughput = "planned_throughput";
constexpr const char* kTrainerRuntime = "train_runtime";
constexpr const char* kEpoch = "epoch";
/// A Trainer prints its rates with three decimals.
constexpr double kTrainerRateRounding = 0.0005;

/// Reduces the Trainer's rates to the steps that it took. If those steps were also timed, it
/// removes inflated rates instead, so that the more exact speeds take their place.
void correct_planned_rates(double steps_taken, bool are_timed, Findings& findings);

/// Withholds the rates of a run that probably stopped early. Call it when no count can follow.
void settle_planned_rates(RunResult& run);

/// Withholds the rates of `run` if it seems to have done a smaller share of its plan than `other`.
void withhold_if_behind(RunResult& run, const RunResult& other);

/// Does the same for all pairs of runs, so that no ranking rests on such rates. Returns whether
/// any run has changed.
bool withhold_unequal_shares(Results& results);

}  // namespace runbench::measure
