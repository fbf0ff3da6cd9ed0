#include "launcher.hpp"
#include "parser.hpp"
#include "runbench/plugin/sdk.hpp"

namespace runbench::tft {
namespace {

/// The axes are in the order of the loops in TFT's scripts/benchmark.sh, with its values.
std::vector<Option> tft_options() {
  return {
      {.name = "root",
       .type = OptionType::path,
       .help = "Names TFT's directory, or the top of DeepLearningExamples. The default is the "
               "current directory."},
      {.name = "data_root",
       .type = OptionType::path,
       .help = "Names the directory that holds electricity_bin and traffic_bin.",
       .default_value = "/data/processed"},
      {.name = "dataset",
       .help = "Chooses the data set.",
       .default_value = Value::List{"electricity", "traffic"},
       .choices = {"electricity", "traffic"},
       .axis = true},
      {.name = "gpus",
       .type = OptionType::integer,
       .help =
           "Sets the number of GPUs. The default is each of 1, 8 and 16 that the pool can provide.",
       .minimum = 1,
       .axis = true},
      {.name = "batch_size",
       .type = OptionType::integer,
       .help = "Sets the number of samples in each step on each GPU.",
       .default_value = Value::List{512, 1024, 1536, 2048, 2560},
       .minimum = 1,
       .axis = true},
      {.name = "amp",
       .type = OptionType::boolean,
       .help = "Turns automatic mixed precision on or off.",
       .default_value = Value::List{true, false},
       .axis = true},
      {.name = "affinity",
       .help = "Chooses how ranks are pinned to CPU cores.",
       .default_value = Value::List{"disabled", "single", "socket_unique_interleaved"},
       .choices = {"disabled", "single", "single_unique", "socket", "socket_unique_continuous",
                   "socket_unique_interleaved"},
       .axis = true},
      {.name = "epochs",
       .type = OptionType::integer,
       .help = "Sets the number of passes over the sampled data.",
       .default_value = 1,
       .minimum = 1},
      {.name = "sample_data",
       .type = OptionType::list,
       .help =
           "Sets how many training and validation examples to draw. The value -1 takes them all.",
       .default_value = Value::List{"100000", "5000"}},
      {.name = "lr",
       .type = OptionType::number,
       .help = "Sets the learning rate.",
       .default_value = Value::numeral("5e-4"),
       .minimum = 0},
      {.name = "seed",
       .type = OptionType::integer,
       .help = "Sets the random seed. The value 0 leaves the run unseeded.",
       .default_value = 1,
       .minimum = 0},
      {.name = "clip_grad",
       .type = OptionType::number,
       .help = "Sets the largest gradient norm. The value 0 means no limit.",
       .default_value = 0.1,
       .minimum = 0},
      {.name = kWarmup,
       .help = "Leaves this many leading steps of each epoch out of the throughput. The default is "
               "as many as TFT's average_ips leaves out."},
      {.name = "extra_args",
       .type = OptionType::arguments,
       .help = "Passes more arguments to train.py, as the words after -- do.",
       .trailing = true},
  };
}

std::vector<Metric> tft_metrics() {
  constexpr const char* kRate = "samples/s";
  std::vector<Metric> metrics{
      throughput_metric(true),
      {.name = "peak_memory", .unit = "GiB", .summary = Summary::max},
      {.name = "loss", .summary = Summary::last},
      {.name = "timed_steps", .summary = Summary::last},
      {.name = "step_time", .unit = "ms", .summary = Summary::mean, .detail = true},
      {.name = "recomputed_average_ips", .unit = kRate, .better = Better::higher, .detail = true},
  };
  for (const char* name : {"items/s", "val_items/s"})
    metrics.push_back({.name = name, .unit = "items/s", .better = Better::higher, .detail = true});
  for (const char* name : {"P10", "P50", "P90", "val_loss", "val_P10", "val_P50", "val_P90",
                           "test_p10", "test_p50", "test_p90", "sum", "convergence_step"}) {
    metrics.push_back(
        {.name = name, .better = Better::lower, .summary = Summary::last, .detail = true});
  }
  return metrics;
}

Description describe() {
  return {
      .name = "tft",
      .summary = "NVIDIA's Temporal Fusion Transformer, and any DLLogger log",
      .options = tft_options(),
      .metrics = tft_metrics(),
      .ratios =
          {
              {.name = "amp_speedup", .metric = "throughput", .axis = "amp", .reference = "false"},
              {.name = "scaling_efficiency",
               .metric = "throughput",
               .axis = "gpus",
               .reference = "1",
               .per_unit = true},
          },
      .best_by = {"dataset"},
      .option_uses = OptionUses{.reading = {kWarmup}},
      .errors =
          {{.pattern = R"(os\.sched_setaffinity\()",
            .hint = "the job may not be allowed the cores beside its GPU; try --affinity disabled",
            .message = "TFT could not set its CPU affinity",
            .in_source_code = true},
           {.pattern = R"(FileNotFoundError: .*\.bin'.*)",
            .kind = FailureKind::usage,
            .hint = "prepare the data with TFT's scripts/get_data.sh, or name it with --data-root",
            .message = R"(\0)"}},
  };
}

}  // namespace
}  // namespace runbench::tft

RUNBENCH_PLUGIN(runbench::tft::describe(), runbench::tft::TftLauncher, runbench::tft::TftParser)
