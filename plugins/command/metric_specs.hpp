// The `metrics` option.
#pragma once

#include <vector>

#include "runbench/plugin/description.hpp"

namespace runbench::command {

struct MetricSpec {
  Metric metric;
  Value source;  ///< A pattern, or the key in a JSON line.
  bool is_json = false;
};

/// Each entry is `NAME: PATTERN`, `NAME: {FIELD: VALUE}`, or as flags give it, `NAME.FIELD: VALUE`.
std::vector<MetricSpec> read_metric_specs(const Value& metrics, int warmup);

}  // namespace runbench::command
