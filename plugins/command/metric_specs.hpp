// Reads the `metrics` option.
#pragma once

#include <vector>

#include "runbench/plugin/description.hpp"

namespace runbench::command {

struct MetricSpec {
  Metric metric;
  Value source;  ///< A pattern, or the key in a JSON line.
  bool is_json = false;
};

/// Each entry is `NAME: PATTERN`, `NAME: {FIELD: VALUE}`, or `NAME.FIELD: VALUE` as flags give it.
/// `warmup` applies to the metrics that have none of their own.
std::vector<MetricSpec> read_metric_specs(const Value& metrics, int warmup);

}  // namespace runbench::command
