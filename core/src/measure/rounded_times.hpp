// Recovers step times from timestamps that are rounded. In whole seconds, steps of 1.5 s appear to
// take 1 s and 2 s in turn, so their median would be one of those.
#pragma once

#include "measure/series.hpp"

namespace runbench::measure {

/// How many milliseconds the rounding of timestamps may have moved a summary of the step times.
struct RoundingError {
  double of_median = 0;
  double of_mean = 0;
};

/// Gives consecutive steps their mean time, as long as equally long steps could have had their
/// timestamps. A stall therefore keeps its own time. The `resolution` is in milliseconds.
RoundingError undo_rounding(Series& step_times, double resolution, bool records_are_steps);

}  // namespace runbench::measure
