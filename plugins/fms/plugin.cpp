#include "experiment_directory.hpp"
#include "launcher.hpp"
#include "metrics.hpp"
#include "names.hpp"
#include "reporters.hpp"
#include "runbench/plugin/sdk.hpp"

namespace runbench::fms {
namespace {

std::vector<Option> options() {
  return {
      {.name = "root",
       .type = OptionType::path,
       .help = "Names a checkout of fms-acceleration. The default is the current directory."},
      {.name = "effective_batch_size",
       .type = OptionType::integer,
       .help = "Sets the number of sequences in each step, over all GPUs.",
       .default_value = Value::List{4, 8},
       .minimum = 1,
       .position = 2,
       .axis = true},
      {.name = "gpus",
       .type = OptionType::integer,
       .help = "Sets the number of GPUs. The default is both 1 and 2, if the pool holds that many.",
       .minimum = 1,
       .position = 1,
       .axis = true},
      {.name = "result_dir",
       .type = OptionType::path,
       .help = "Names the result directory, unless --out is given.",
       .default_value = "benchmark_outputs",
       .position = 3},
      {.name = "scenarios",
       .help = "Names the scenarios file, by its name in scripts/benchmarks or by its path.",
       .default_value = "scenarios.yaml",
       .position = 4},
      {.name = "filter",
       .type = OptionType::list,
       .help = "Names the scenarios to run. The value 'none' runs all that are not slow.",
       .default_value = "accelerated-peft-gptq",
       .position = 5},
      {.name = "defaults",
       .help = "Names the file of default trainer arguments.",
       .default_value = "defaults.yaml"},
      {.name = "accelerate_config",
       .help = "Names accelerate's configuration file, for cases with several GPUs.",
       .default_value = "accelerate.yaml"},
      {.name = "max_seq_len",
       .type = OptionType::integer,
       .help = "Sets the sequence length where a scenario sets none. The default is 4096.",
       .minimum = 1},
      {.name = "packing",
       .type = OptionType::boolean,
       .help = "Packs sequences unless a scenario says otherwise. This is on by default."},
      {.name = "exact_batch",
       .type = OptionType::boolean,
       .help = "Counts gradient accumulation in the effective batch size, and refuses a size that "
               "leaves a remainder.",
       .default_value = false},
      {.name = "memory_logging",
       .help = "Chooses what measures GPU memory.",
       .default_value = "all",
       .choices = {"all", "huggingface", "nvidia", "none"},
       .variable = "MEMORY_LOGGING"},
      {.name = "dry_run",
       .type = OptionType::boolean,
       .help = "Prints the plan and starts nothing.",
       .variable = "DRY_RUN"},
      {.name = "reuse",
       .type = OptionType::boolean,
       .help = "Keeps the result directory, and runs only the cases that have not passed in it.",
       .variable = "NO_OVERWRITE",
       .alias = "no-overwrite"},
      {.name = "reuse_data",
       .type = OptionType::boolean,
       .help = "Trains on the data that an earlier run prepared.",
       .default_value = false,
       .variable = "NO_DATA_PROCESSING",
       .alias = "no-data-processing"},
      {.name = "preload",
       .type = OptionType::boolean,
       .help = "Checks each model's name before the first case.",
       .default_value = true},
      {.name = kWarmup,
       .help = "Leaves this many leading records out of the throughput. The default is none, as in "
               "the Trainer's own rate."},
      {.name = "extra_args",
       .type = OptionType::arguments,
       .help = "Passes more arguments to the trainer, as the words after -- do.",
       .trailing = true},
      {.name = "indices",
       .type = OptionType::list,
       .help = "Names the columns of benchmarks.csv that identify a row in a comparison."},
      {.name = "plot_columns",
       .type = OptionType::list,
       .help = "Names the columns that a comparison judges.",
       .alias = "plot_columns"},
      {.name = "threshold_ratio",
       .type = OptionType::number,
       .help = "Sets the margin of every metric in a comparison. The default is 0.1.",
       .minimum = 0,
       .alias = "threshold_ratio"},
  };
}

Description describe() {
  return {
      .name = kPluginName,
      .summary = "fine-tuning scenarios of fms-acceleration, and logs of the transformers Trainer",
      .accelerator = "nvidia",
      .options = options(),
      .metrics = described_metrics(),
      .ratios = {{.name = "speedup",
                  .metric = "throughput",
                  .axis = "framework_config",
                  .reference = kNoFramework}},
      .gates = default_gates(),
      .result_files = {{kBenchmarksFormat, "benchmarks.csv"},
                       {kRequirementsFormat, "requirements.txt"}},
      .comparison_files = {{kOutliersFormat, "outliers.csv"}},
      // Upstream's wide margin is for its own scenarios, and a saved log may be from any Trainer.
      .log_gates = {{"throughput"}, {"peak_memory"}, {"loss"}},
      .option_uses = OptionUses{.reading = {"plot_columns", kWarmup},
                                .only_comparing = {"indices", "plot_columns", "threshold_ratio"}},
      // The trainer catches every exception, logs it and exits. One may follow the closing record,
      // as when the model cannot be saved.
      .errors = {{.pattern = R"(sft_trainer\.py.*Traceback \(most recent call last\))",
                  .role = ErrorPattern::Role::consequence,
                  .message = "the trainer logged a Python traceback and exited",
                  .in_source_code = true}},
      .trainers = {"transformers", "trl", "axolotl"},
      .hides_nan = true,
  };
}

}  // namespace
}  // namespace runbench::fms

RUNBENCH_PLUGIN(runbench::fms::describe(), runbench::fms::FmsLauncher,
                runbench::fms::ExperimentParser, runbench::fms::BenchmarksReporter,
                runbench::fms::OutliersReporter, runbench::fms::RequirementsReporter)
