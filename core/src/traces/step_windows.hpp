// Finds where a trace's steps begin and end on the host.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "traces/trace_file.hpp"

namespace runbench::traces {

struct StepWindow {
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  std::optional<std::int64_t> number;
};

struct StepWindows {
  std::vector<StepWindow> windows;      ///< At least one. They are in order, and do not overlap.
  std::optional<std::uint32_t> thread;  ///< The thread of the training loop, if it is known.
  std::string note;                     ///< How the steps were found, if not by their markers.

  /// Returns the index of the step that was running at that time.
  std::optional<std::size_t> at(Nanoseconds time) const;
};

/// Uses the profiler's markers, or else the optimizer's steps or the loader's batches. If a trace
/// has none of them, it is one step.
StepWindows find_steps(const Trace& trace);

}  // namespace runbench::traces
