#include "launcher.hpp"
#include "parser.hpp"
#include "runbench/plugin/sdk.hpp"

namespace runbench::torchtitan {
namespace {

Description describe() {
  return {
      .name = "torchtitan",
      .summary = "Llama 3 pre-training with torchtitan, in bf16, float8, MXFP8 or NVFP4",
      .options =
          {
              {.name = "root",
               .type = OptionType::path,
               .help = "a torchtitan checkout; without it, the package that Python finds",
               .variable = "TORCHTITAN_ROOT"},
              {.name = "recipe",
               .help = "bf16, or a quantised recipe with its best settings",
               .default_value = "bf16",
               .choices = {"bf16", "tensorwise", "rowwise", "rowwise_with_gw_hp", "mxfp8",
                           "mxfp8_cublas", "mxfp8_cublas_rceil", "nvfp4"},
               .variable = "FLOAT8_RECIPE_WITH_BEST_SETTINGS",
               .axis = true,
               .other_variables = {"MX_RECIPE"}},
              {.name = "batch_size",
               .type = OptionType::integer,
               .help = "sequences in each step on each GPU",
               .default_value = 1,
               .minimum = 1,
               .variable = "BATCH_SIZE",
               .axis = true,
               .other_variables = {"LOCAL_BATCH_SIZE"}},
              {.name = "steps",
               .type = OptionType::integer,
               .help = "training steps",
               .default_value = 100,
               .minimum = 1,
               .variable = "STEPS",
               .axis = true},
              {.name = "gpus",
               .type = OptionType::integer,
               .help = "GPUs; by default 8, or all of a smaller pool",
               .minimum = 1,
               .variable = "NGPU",
               .axis = true},
              {.name = "config",
               .help = "a TOML file or the name of a stock one, or from 0.3 on [MODULE:]FUNCTION; "
                       "by default Llama 3 8B"},
              {.name = "log_rank",
               .help = "the local ranks whose output is kept, as in 0,7; by default 0",
               .variable = "LOG_RANK"},
              {.name = kWarmup,
               .help = "leading logged steps to leave out of the speed, or auto; by default 1"},
              {.name = "extra_args",
               .type = OptionType::arguments,
               .help = "more arguments for torchtitan, as are those after --",
               .variable = "EXTRA_ARGS",
               .trailing = true},
          },
      .metrics =
          {
              {.name = "throughput", .unit = "tokens/s/GPU", .required = true},
              {.name = "peak_memory", .unit = "GiB", .summary = Summary::max},
              {.name = "loss", .summary = Summary::last},
              {.name = "step_time", .unit = "ms", .detail = true},
              {.name = "mfu", .unit = "%", .better = Better::higher, .detail = true},
              {.name = "tflops", .unit = "TFLOP/s/GPU", .better = Better::higher, .detail = true},
              {.name = "grad_norm", .summary = Summary::last, .detail = true},
              {.name = "validation_loss",
               .better = Better::lower,
               .summary = Summary::last,
               .detail = true},
          },
      .ratios =
          {
              {.name = "speedup", .metric = "throughput", .axis = "recipe", .reference = "bf16"},
              {.name = "memory", .metric = "peak_memory", .axis = "recipe", .reference = "bf16"},
          },
      .option_uses = OptionUses{.reading = {"recipe", kWarmup}},
      .errors = {{.pattern = " - (Failed to swap to Float8Linear.*)",
                  .kind = FailureKind::usage,
                  .hint = "float8 needs torchao and an SM89 GPU or later",
                  .role = ErrorPattern::Role::fatal,
                  .message = R"(\1)"}},
  };
}

}  // namespace
}  // namespace runbench::torchtitan

RUNBENCH_PLUGIN(runbench::torchtitan::describe(), runbench::torchtitan::TitanLauncher,
                runbench::torchtitan::TitanParser)
