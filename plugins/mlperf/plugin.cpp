#include "parser.hpp"
#include "runbench/plugin/sdk.hpp"

namespace runbench::mlperf {
namespace {

Description describe() {
  return {
      .name = "mlperf",
      .summary = "reads the :::MLLOG events of MLPerf Training logs; launches nothing",
      .metrics =
          {
              {.name = "time_to_train",
               .unit = "s",
               .better = Better::lower,
               .summary = Summary::last,
               .required = true},
              // It has no better direction: some benchmarks log a loss or an error rate here.
              {.name = "eval_accuracy", .summary = Summary::last, .curve = true},
              {.name = "train_samples", .summary = Summary::last},
              {.name = "eval_progress", .summary = Summary::last, .detail = true, .curve = true},
              {.name = "eval_samples", .summary = Summary::last, .detail = true},
              {.name = "global_batch_size", .summary = Summary::last, .detail = true},
              {.name = "init_time", .unit = "s", .summary = Summary::max, .detail = true},
              {.name = "throughput", .unit = "samples/s", .detail = true},
          },
      .gates = {{.metric = "time_to_train"}},
  };
}

}  // namespace
}  // namespace runbench::mlperf

RUNBENCH_PLUGIN(runbench::mlperf::describe(), runbench::mlperf::EventParser)
