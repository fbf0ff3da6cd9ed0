#include "launcher.hpp"
#include "parser.hpp"
#include "runbench/plugin/sdk.hpp"

namespace runbench::command {
namespace {

Description describe() {
  return {
      .name = "command",
      .summary =
          "any program, with metrics by pattern, by JSON lines or by another plugin's parser",
      .options =
          {
              {.name = "command",
               .type = OptionType::arguments,
               .help =
                   "Gives the program and its arguments. In them, {name} stands for a parameter.",
               .required = true,
               .trailing = true},
              {.name = "metrics",
               .type = OptionType::map,
               .help = "Declares a metric. NAME=PATTERN gives an RE2 pattern whose group is the "
                       "number. NAME.FIELD=VALUE sets its json, unit, better, summary, warmup or "
                       "required.",
               .alias = "metric"},
              {.name = "parser",
               .help = "Reads the log with the parser of this trainer or plugin, or by the format "
                       "description in this YAML file."},
              {.name = "fields",
               .type = OptionType::map,
               .help = "Names the field of the log that holds the step, epoch, loss, throughput, "
                       "step_time or peak_memory, as in loss=g_loss.",
               .alias = "field"},
              {.name = "warmup",
               .help = "Leaves this many leading steps out of each summary. The default, 'auto', "
                       "leaves out those before the series settles."},
              {.name = "step_pattern",
               .help = "Gives a pattern for the step number on the line of a declared metric. "
                       "Without it, a metric's nth value is step n."},
              {.name = "done_pattern",
               .help = "Gives a pattern for the closing line. A run that does not print that line "
                       "is incomplete."},
              {.name = "log_files",
               .type = OptionType::list,
               .help = "Reads these files in {run_dir} after the console output."},
              {.name = "gpus",
               .type = OptionType::integer,
               .help =
                   "Sets how many accelerators each run needs. Without it, the job sees them all.",
               .minimum = 0,
               .axis = true},
              {.name = "remote", .help = "Runs the command on this host, over ssh."},
              {.name = "hosts",
               .type = OptionType::list,
               .help = "Names the hosts that the command reaches by itself, as mpirun does."},
              {.name = "copy",
               .type = OptionType::list,
               .help =
                   "Copies these files and directories to the same paths on those hosts first."},
          },
      .free_parameters = true,
      .option_uses = OptionUses{.reading = {"metrics", "parser", "fields", "warmup", "step_pattern",
                                            "done_pattern"}},
  };
}

}  // namespace
}  // namespace runbench::command

RUNBENCH_PLUGIN(runbench::command::describe(), runbench::command::CommandLauncher,
                runbench::command::PatternParser)
