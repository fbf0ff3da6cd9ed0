#include "launcher.hpp"
#include "metrics.hpp"
#include "parser.hpp"
#include "reporter.hpp"
#include "rules.hpp"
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
               .help = "the directory that holds shell_scripts/ and baseline_results/"},
              {.name = "scripts",
               .type = OptionType::path,
               .help = "where to find the cases, in place of ROOT/shell_scripts"},
              {.name = "baselines",
               .type = OptionType::path,
               .help = "where to find their baselines, in place of ROOT/baseline_results"},
              {.name = "rules",
               .help = "what to check: everything within margins, the loss within 2%, or the loss "
                       "and norms to the last digit",
               .default_value = "st",
               .choices = {"st", "mindspore", "exact"}},
              {.name = kWarmup,
               .help = "leading records to leave out of the time and the throughput, or auto; by "
                       "default 5"},
              {.name = kDeterministic,
               .type = OptionType::boolean,
               .help = "seed the job, use deterministic kernels and log 16 decimals; it is slower, "
                       "so it is off under the rules 'st', which judge the time, and on under the "
                       "others",
               .default_value = false},
          },
      .metrics = described_metrics(),
      .gates = st_gates(),
      .result_files = {{kName, "baseline_results/{case}.json"}},
      .option_uses = OptionUses{.reading = {"root", "baselines", "rules", kDeterministic, kWarmup},
                                .comparing = {"root", "scripts", "rules"}},
  };
}

}  // namespace
}  // namespace runbench::mindspeed

RUNBENCH_PLUGIN(runbench::mindspeed::describe(), runbench::mindspeed::SuiteLauncher,
                runbench::mindspeed::MegatronParser, runbench::mindspeed::BaselineReporter)
