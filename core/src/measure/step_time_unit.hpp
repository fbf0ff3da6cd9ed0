// Settles the unit of a step time that a log prints without one, where the log itself does not.
#pragma once

#include <optional>

namespace runbench::measure {

struct Findings;

/// A parser that has read such a field as seconds gives the field's name in this fact.
constexpr const char* kUnitlessTimeFact = "unitless_step_time";
/// It gives the number of steps that those times stand for, if the log counts them.
constexpr const char* kUnitlessStepsFact = "unitless_steps";

/// Keeps the step time in the unit that the probe or the job's wall time shows. If neither does,
/// this removes the step time, and warns of that.
void settle_unit_of_step_time(Findings& findings, std::optional<double> wall_seconds);

}  // namespace runbench::measure
