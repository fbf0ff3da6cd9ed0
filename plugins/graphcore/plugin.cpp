#include "parser.hpp"
#include "runbench/plugin/sdk.hpp"

namespace runbench::graphcore {
namespace {

Metric loss_part(std::string name) {
  return {.name = std::move(name),
          .better = Better::lower,
          .summary = Summary::last,
          .detail = true,
          .curve = true};
}

Description describe() {
  return {
      .name = "graphcore",
      .summary = "reads the logs of Graphcore's IPU examples and of poprun; launches nothing",
      .metrics =
          {
              // The first record's rate includes compilation.
              {.name = kThroughput,
               .unit = "samples/s",
               .summary = Summary::mean,
               .warmup = 1,
               .required = true,
               .curve = true},
              {.name = "loss", .summary = Summary::last, .curve = true},
              {.name = "compile_time",
               .unit = "s",
               .better = Better::lower,
               .summary = Summary::max},
              {.name = "step_time", .unit = "ms", .summary = Summary::mean, .detail = true},
              loss_part("mlm_loss"),
              loss_part("nsp_loss"),
              {.name = "num_samples", .summary = Summary::last, .detail = true},
              {.name = "learning_rate", .summary = Summary::last, .detail = true},
          },
      // Compile time has no gate, since the executable cache decides it.
      .gates = {{.metric = kThroughput}, {.metric = "loss"}},
  };
}

}  // namespace
}  // namespace runbench::graphcore

RUNBENCH_PLUGIN(runbench::graphcore::describe(), runbench::graphcore::PoplarParser)
