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
               .help =
                   "Names a checkout of torchtitan. The default is the package that Python finds.",
               .variable = "TORCHTITAN_ROOT"},
              {.name = "recipe",
               .help = "Trains in bf16, or with a quantised recipe and its best settings.",
               .default_value = "bf16",
               .choices = {"bf16", "tensorwise", "rowwise", "rowwise_with_gw_hp", "mxfp8",
                           "mxfp8_cublas", "mxfp8_cublas_rceil", "nvfp4"},
               .variable = "FLOAT8_RECIPE_WITH_BEST_SETTINGS",
               .axis = true,
               .other_variables = {"MX_RECIPE"}},
              {.name = "batch_size",
               .type = OptionType::integer,
               .help = "Sets the number of sequences in each step on each GPU.",
               .default_value = 1,
               .minimum = 1,
               .variable = "BATCH_SIZE",
               .axis = true,
               .other_variables = {"LOCAL_BATCH_SIZE"}},
              {.name = "steps",
               .type = OptionType::integer,
               .help = "Sets the number of training steps.",
               .default_value = 100,
               .minimum = 1,
               .variable = "STEPS",
               .axis = true},
              {.name = "gpus",
               .type = OptionType::integer,
               .help = "Sets the number of GPUs. The default is 8, or all of a smaller pool.",
               .minimum = 1,
               .variable = "NGPU",
               .axis = true},
              {.name = "config",
               .help = "Names a TOML file or a stock configuration. From torchtitan 0.3 on, it "
                       "takes [MODULE:]FUNCTION. The default is Llama 3 8B."},
              {.name = "log_rank",
               .help = "Keeps the output of these local ranks, as in 0,7. The default is 0.",
               .variable = "LOG_RANK"},
              {.name = kWarmup,
               .help = "Leaves this many leading logged steps out of the speed. The value 'auto' "
                       "detects the warm-up. The default is 1."},
              {.name = "extra_args",
               .type = OptionType::arguments,
               .help = "Passes more arguments to torchtitan, as the words after -- do.",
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
