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
               .help = "the program and its arguments; {name} stands for a parameter",
               .required = true,
               .trailing = true},
              {.name = "metrics",
               .type = OptionType::map,
               .help = "NAME=PATTERN, an RE2 pattern whose group is the number; or "
                       "NAME.FIELD=VALUE, where FIELD is json, "
                       "unit, better, summary, warmup or required",
               .alias = "metric"},
              {.name = "parser", .help = "also read the log with this plugin's parser"},
              {.name = "warmup",
               .help = "leading steps to leave out of each summary, or auto (the default): those "
                       "before the series settles"},
              {.name = "step_pattern",
               .help = "a pattern for the step number on a metric's line; without it, values are "
                       "counted"},
              {.name = "done_pattern",
               .help = "a pattern for the closing line, without which a run is incomplete"},
              {.name = "log_files",
               .type = OptionType::list,
               .help = "files in {run_dir} to read after the console output"},
              {.name = "gpus",
               .type = OptionType::integer,
               .help = "accelerators that each run needs; without it, the job sees them all",
               .minimum = 0,
               .axis = true},
              {.name = "remote", .help = "run the command on this host, over ssh"},
              {.name = "hosts",
               .type = OptionType::list,
               .help = "the hosts that the command reaches by itself, as mpirun does"},
              {.name = "copy",
               .type = OptionType::list,
               .help = "files and directories to copy to those hosts first, to the same paths"},
          },
      .free_parameters = true,
      .option_uses =
          OptionUses{.reading = {"metrics", "parser", "warmup", "step_pattern", "done_pattern"}},
  };
}

}  // namespace
}  // namespace runbench::command

RUNBENCH_PLUGIN(runbench::command::describe(), runbench::command::CommandLauncher,
                runbench::command::PatternParser)
