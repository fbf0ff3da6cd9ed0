// Settles the unit of a step time that a log prints without one, where the log itself does not.
#pragma once

#include <optional>

namespace runbench::measure {

struct Findings;

/// A parser that has read such a field as seconds gives the field's name in this fact.
constexpr const char* kUnitlessTimeFact = "unitless_step_time";
/// It sets this fact instead if such a field is in seconds by custom, as the time of an epoch is.
constexpr const char* kCustomarySecondsFact = "customary_seconds";
/// It gives the seconds that those times then add up to, if the log shows that.
constexpr const char* kUnitlessTotalFact = "unitless_total";

/// Keeps the step time in the unit that the probe or the job's wall time shows. If neither does,
/// this removes the step time and warns of that, unless seconds are customary.
void settle_unit_of_step_time(Findings& findings, std::optional<double> wall_seconds);

}  // namespace runbench::measure
