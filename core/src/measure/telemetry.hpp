#pragma once

#include <vector>

#include "devices/vendor.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::measure {

/// The scope of a figure that comes from telemetry.
constexpr const char* kSampled = "sampled";

struct Telemetry {
  /// The samples are in time order. Each device's first is from just before the job started.
  std::vector<devices::DeviceSample> samples;
  bool stopped_early = false;
  bool devices_were_assigned = false;  ///< If not, only devices that the job touched count.
};

/// Adds memory, energy and the like, and warns about busy or throttled devices. It never changes
/// the run's status, and never replaces a figure that the log gave.
void add_telemetry(const Telemetry& telemetry, RunResult& run);

}  // namespace runbench::measure
