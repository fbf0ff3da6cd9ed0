// Decides which tag holds the training loss, the speed and the memory.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "recording.hpp"
#include "runbench/plugin/parsing/field_names.hpp"

namespace runbench::trackers {

using Role = scan::Meaning::Role;

/// One of the metrics whose names all plugins share.
struct SharedMetric {
  std::string_view name;
  Role role;
  std::string_view unit;  ///< Values are converted to it, unless it is empty.
};

inline constexpr std::array<SharedMetric, 4> kSharedMetrics{{
    {"loss", Role::loss, ""},
    {"throughput", Role::throughput, ""},
    {"step_time", Role::step_time, "ms"},
    {"peak_memory", Role::memory, "GiB"},
}};

struct Field {
  std::string tag;
  std::string unit;
};

/// Returns what a tag holds, which for some trainers depends on the tags beside it.
scan::Meaning meaning_of_tag(const std::string& tag, const Recording& recording);

/// Returns the best tags for the metric. More than one means that the choice is ambiguous.
std::vector<Field> best_fields(const SharedMetric& metric, const Recording& recording);

}  // namespace runbench::trackers
