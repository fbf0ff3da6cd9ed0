#include "suite_flags.hpp"

#include <algorithm>

#include "formats/text.hpp"
#include "formats/yaml.hpp"
#include "plugin_flags.hpp"

namespace runbench::cli {
namespace {

Value scalars(const Tokens& words, const Location& where) {
  Value::List values;
  for (const std::string& word : words) values.push_back(formats::typed_scalar(word).at(where));
  return Value(std::move(values)).at(where);
}

/// `--matrix`, `--only`, `--set`, `--env` and `--slurm`. Returns false for any other flag.
bool add_assignment(const Arguments::Given& given, const Description& plugin, Value& document) {
  if (given.flag != "matrix" && given.flag != "only" && given.flag != "set" &&
      given.flag != "env" && given.flag != "slurm")
    return false;
  const Location where{"--" + given.flag};
  const auto [written, text] = split_assignment(given);
  const std::string name = formats::replaced(written, "-", "_");
  if (given.flag == "env") {
    document.edit("env").set(written, Value(text).at(where));
  } else if (given.flag == "slurm") {
    document.edit("slurm").set(name, Value(text).at(where));
    if (document["executor"].is_null()) document.set("executor", "slurm");
  } else if (given.flag == "matrix") {
    document.edit("matrix").set(name, scalars(formats::split_list(text, ","), where));
  } else if (given.flag == "only") {
    Value values = scalars(formats::split_list(text, ","), where);
    for (const Value& earlier : document["only"][name].list())
      values.edit_list().push_back(earlier);
    document.edit("only").set(name, std::move(values));
  } else if (std::ranges::count(plugin.options, name, &Option::name) > 0) {
    document.edit("options").set(name, Value(text).at(where));
  } else {
    document.edit("matrix").set(name, scalars({text}, where));
  }
  return true;
}

}  // namespace

Flags suite_flags() {
  return {
      {"plugin", "NAME", "the plugin, by name or by the path of its file"},
      {"matrix", "NAME=A,B", "sweep a parameter or an option; repeatable"},
      {"set", "NAME=VALUE", "fix a parameter or an option; repeatable"},
      {"only", "NAME=A,B", "keep just the cases that have one of these values; repeatable"},
      {"repeat", "N", "runs of each case (default 1)"},
      {"env", "NAME=VALUE", "set a variable for the jobs; repeatable"},
      {"cwd", "DIR", "where the jobs run (default: here)"},
      {"setup", "COMMAND", "run once before the first case; repeatable"},
      {"wrap", "WORDS", "put in front of the trainer's command, such as a profiler"},
      {"python", "PATH", "the Python that the workload uses"},
      {"prune", "NAME", "skip a parameter's larger values once one has run out of memory"},
      {"executor", "NAME", "local (the default) or slurm"},
      {"slurm", "KEY=VALUE",
       "run under Slurm with this partition, account, time, nodes, gpus, options or jobs; "
       "repeatable"},
      {"ssh-config", "FILE", "reach other hosts with this ssh configuration, not your own"},
      {"out", "DIR", "the result directory (default runbench-results/<time>-<plugin>)"},
      {"reuse", "", "keep the passing runs that --out already holds, and do only the others"},
  };
}

Flags limit_flags() {
  return {
      {"devices", "0,1,..", "the accelerators to use (default: all that are visible)"},
      {"timeout", "TIME", "end a run after this long, such as 30m"},
      {"stall", "TIME", "end a run that logs no new step for this long"},
      {"startup", "TIME", "the same before its first step (default: five times --stall)"},
      {"grace", "TIME", "between SIGTERM and SIGKILL when a job is ended (default 5s)"},
      {"retries", "N", "further tries after a collective or device fault (default 0)"},
      {"fail-fast", "", "stop at the first run that does not pass"},
      {"keep-going", "", "go on after such a run"},
      {"no-telemetry", "", "do not sample the devices"},
      {"pack", "", "run cases side by side on separate devices; timings may suffer"},
      {"follow", "", "show the jobs' own output as it comes"},
      {"detach", "", "submit Slurm's jobs and return; 'resume' collects them"},
  };
}

Flags gate_flags() {
  return {
      {"margin", "[METRIC=]2%",
       "how much worse a metric, or every one, may be; METRIC=off drops a gate"},
      {"curve", "METRIC=2%", "judge every step of a metric; METRIC=exact allows no difference"},
      {"subset", "", "do not count a case that only the base has as missing"},
      {"ignore", "NAME", "pair cases without regard to this parameter; repeatable"},
      {"history", "FILE", "take each case's noise from this history database"},
      {"strict", "", "exit with 4 if a verdict is unsure"},
  };
}

Value overrides_from(const Arguments& arguments, const Description& plugin) {
  const Flags keys = suite_flags() + limit_flags() + gate_flags() + Flags{{"baseline"}};
  Value document = Value::Map();
  for (const Arguments::Given& given : arguments.flags) {
    const Location where{"--" + given.flag};
    if (std::ranges::count(keys, given.flag, &Flag::name) == 0 ||
        add_assignment(given, plugin, document))
      continue;
    if (given.flag == "fail-fast" || given.flag == "keep-going") {
      document.set("fail_fast", given.flag == "fail-fast");
    } else if (given.flag == "no-telemetry") {
      document.set("telemetry", false);
    } else if (given.flag == "reuse" || given.flag == "pack" || given.flag == "subset" ||
               given.flag == "strict" || given.flag == "detach" || given.flag == "follow") {
      document.set(given.flag, Value(true).at(where));
    } else if (given.flag == "curve") {
      const auto [metric, margin] = split_assignment(given);
      document.edit("gates").set(
          metric,
          Value(Value::Map{{"every_step", true}, {"margin", Value(margin).at(where)}}).at(where));
    } else if (given.flag == "margin" && given.value.find('=') != std::string::npos) {
      const auto [metric, margin] = split_assignment(given);
      document.edit("gates").set(metric, Value(margin).at(where));
    } else if (given.flag == "ignore") {
      for (const std::string& name : formats::split_list(given.value, ","))
        document.edit("ignore").edit_list().push_back(Value(name).at(where));
    } else if (given.flag == "setup") {
      document.edit("setup").edit_list().push_back(Value(given.value).at(where));
    } else {
      document.set(formats::replaced(given.flag, "-", "_"),
                   formats::typed_scalar(given.value).at(where));
    }
  }
  if (!arguments.trailing.empty())
    document.set("arguments", scalars(arguments.trailing, {"after --"}));
  return document;
}

}  // namespace runbench::cli
