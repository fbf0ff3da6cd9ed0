#include "launcher.hpp"
#include "metrics.hpp"
#include "parser.hpp"
#include "reporter.hpp"
#include "runbench/plugin/sdk.hpp"

namespace runbench::mindspeed {
namespace {

Description describe() {
  return {
      .name = kName,
      .summary = "MindSpeed-LLM's regression suites on Ascend NPUs, and Megatron's logs",
      .accelerator = "ascend",
      .options =
          {
              {.name = "root",
               .type = OptionType::path,
               .help = "Names the directory that holds shell_scripts/ and baseline_results/."},
              {.name = "scripts",
               .type = OptionType::path,
               .help = "Takes the cases from here instead of ROOT/shell_scripts."},
              {.name = "baselines",
               .type = OptionType::path,
               .help = "Takes the baselines from here instead of ROOT/baseline_results."},
              {.name = "rules",
               .help = "Chooses whether to check everything within margins, the loss within 2%, or "
                       "the loss and norms to the last digit.",
               .default_value = "st",
               .choices = {"st", "mindspore", "exact"}},
              {.name = kWarmup,
               .help = "Leaves this many leading records out of the time and the throughput. The "
                       "value 'auto' detects the warm-up. The default is 5."},
              {.name = kDeterministic,
               .type = OptionType::boolean,
               .help = "Seeds the job, uses deterministic kernels and logs 16 decimals. This is "
                       "slower, so it is off under the rules 'st', which judge the time, and on "
                       "under the others.",
               .default_value = false},
          },
      .metrics = described_metrics(),
      .gates = st_gates(),
      .result_files = {{kName, "baseline_results/{case}.json"}},
      .option_uses = OptionUses{.reading = {"root", "baselines", "rules", kDeterministic, kWarmup},
                                .comparing = {"root", "scripts", "rules"}},
      .trainers = {"megatron", "megatron-deepspeed"},
  };
}

}  // namespace
}  // namespace runbench::mindspeed

RUNBENCH_PLUGIN(runbench::mindspeed::describe(), runbench::mindspeed::SuiteLauncher,
                runbench::mindspeed::MegatronParser, runbench::mindspeed::BaselineReporter)
