#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runbench/plugin/value.hpp"

namespace runbench::mlperf {

inline constexpr std::string_view kMarker = ":::MLLOG";

/// One `:::MLLOG {json}` record.
struct Event {
  std::string key;
  double time_ms = 0;
  Value value;
  Value metadata;  ///< A map or null.

  /// How far training had come, in the benchmark's own unit: samples, epochs or steps.
  std::optional<double> progress() const;
};

/// The event at the front of `text`, which follows the marker; nothing if it is damaged.
std::optional<Event> read_event(std::string_view text);

}  // namespace runbench::mlperf
