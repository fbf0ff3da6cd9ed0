#include "suite/keys.hpp"

#include <algorithm>

#include "suite/key_types.hpp"

namespace runbench::suite {

const std::vector<Key>& keys() {
  using enum SuiteCommand;
  const KeyRules resumable{{run, resume, tune, ab, bisect}};
  // clang-format off
  static const std::vector<Key> table{
    {"plugin", {kPlugin, &Config::plugin}, "--plugin NAME",
     "Names the plugin, or gives the path of its file."},
    {"options", {kOptions, &Config::options}, "",
     "Sets the plugin's own options, which 'runbench --plugin NAME --help' lists."},
    {"arguments", {kWords, &Config::arguments}, "",
     "Appends these words to the trainer's arguments."},
    {"matrix", {kMatrix, &Config::matrix}, "--matrix NAME=A,B",
     "Sweeps a parameter or an option over these values."},
    {"zip", {kAxisGroups, &Config::zip}, "",
     "Names axes of the matrix that advance together."},
    {"exclude", {kRules, &Config::exclude}, "",
     "Leaves out each case that matches all the parameters of one of these rules."},
    {"only", {kRule, &Config::only}, "--only NAME=A,B",
     "Keeps only the cases that have one of these values.",
     {{run, tune, ab, bisect, compare}}},
    {"prune", {kName, &Config::prune}, "--prune NAME",
     "Skips the larger values of this parameter once one value has run out of memory.",
     {{run, tune}}},

    {"env", {kVariables, &Config::env}, "--env NAME=VALUE",
     "Sets an environment variable for the jobs."},
    {"cwd", {kDirectory, &Config::cwd}, "--cwd DIR",
     "Runs the jobs in this directory. The default is the current directory."},
    {"setup", {kCommands, &Config::setup}, "--setup COMMAND",
     "Runs this command once, before the first case."},
    {"wrap", {kWords, &Config::wrap}, "--wrap WORDS",
     "Puts these words, such as a profiler's command, in front of the trainer's command."},
    {"python", {kProgram, &Config::python}, "--python PATH",
     "Runs the workload with this Python interpreter."},
    {"ssh_config", {kPath, &Config::ssh_config}, "--ssh-config FILE",
     "Reaches other hosts with this ssh configuration instead of your own.",
     {.needs = Needs::other_host}},

    {"slurm", {kSlurm, &Config::slurm}, "",
     "Says what each job asks of Slurm.",
     {.needs = Needs::slurm}},
    {"slurm.partition", {kScalar, &SlurmSettings::partition}, "",
     "Submits the jobs to this partition."},
    {"slurm.account", {kScalar, &SlurmSettings::account}, "",
     "Charges the jobs to this account."},
    {"slurm.time", {kScalar, &SlurmSettings::time}, "",
     "Sets the time limit of each job, as a duration or in Slurm's own format."},
    {"slurm.nodes", {kScalar, &SlurmSettings::nodes}, "",
     "Asks for this many nodes for each job."},
    {"slurm.gpus", {kScalar, &SlurmSettings::gpus}, "",
     "Asks for this many GPUs on each node, as N or TYPE:N."},
    {"slurm.options", {kWords, &SlurmSettings::options}, "",
     "Passes these further options to sbatch."},
    {"slurm.jobs", {kJobCount, &Policy::queue_limit}, "",
     "Keeps at most this many jobs in Slurm's queue. The default is 50."},

    {"out", {kPath, &Config::out}, "--out DIR",
     "Stores the results in this directory. The default is a new one under runbench-results.",
     {.is_stored = false}},
    {"reuse", {kBoolean, &Config::reuse}, "--reuse",
     "Keeps the passing runs that the result directory already holds, and does only the others.",
     {.commands = {run, tune}, .needs = Needs::out, .is_stored = false}},
    {"dry_run", {kBoolean, &Config::dry_run}, "--dry-run",
     "Prints the commands instead of running them.",
     {{run, tune}}},

    {"repeat", {kRepeatCount, &Policy::repeat}, "--repeat N",
     "Runs each case this many times. The default is 1."},
    {"executor", {kExecutor, &Policy::slurm}, "--executor NAME",
     "Says where the jobs run. The choices are local, slurm. The default is local."},
    {"devices", {kDevices, &Policy::devices}, "--devices 0,1,..",
     "Uses only these accelerators. The default is all that are visible.",
     resumable},
    {"timeout", {kDuration, &Policy::timeout}, "--timeout TIME",
     "Ends a run after this long, such as 30m.",
     resumable},
    {"stall", {kDuration, &Policy::stall}, "--stall TIME",
     "Ends a run that logs no new step for this long.",
     resumable},
    {"startup", {kDuration, &Policy::startup}, "--startup TIME",
     "Ends a run that logs no first step within this time. The default is five times the stall limit.",
     resumable},
    {"grace", {kDuration, &Policy::grace}, "--grace TIME",
     "Waits this long between SIGTERM and SIGKILL when it ends a job. The default is 5s.",
     resumable},
    {"retries", {kCount, &Policy::retries}, "--retries N",
     "Retries a run this many times after a collective or device fault. The default is 0.",
     resumable},
    {"fail_fast", {kBoolean, &Policy::fail_fast}, "--fail-fast",
     "Stops at the first run that does not pass.",
     {{run, resume, tune, ab}}},
    {"telemetry", {kBoolean, &Policy::telemetry}, "",
     "Samples the devices during each run. This is on by default.",
     resumable},
    {"pack", {kBoolean, &Policy::pack}, "--pack",
     "Runs cases at the same time on separate devices, which can disturb their timings.",
     {{run, resume, tune}}},
    {"follow", {kBoolean, &Policy::follow}, "--follow",
     "Shows the output of the jobs while they run.",
     {.commands = resumable.commands, .is_stored = false}},
    {"detach", {kBoolean, &Policy::detach}, "--detach",
     "Submits the jobs to Slurm and returns. 'runbench resume' collects their results.",
     {.commands = {run, resume}, .is_stored = false}},

    {"baseline", {kPath, &Judging::baseline}, "--baseline PATH",
     "Compares the results with this baseline, which may be anything that 'compare' reads.",
     {{run}}},
    {"margin", {kFraction, &Judging::margin}, "",
     "Allows the metrics to be worse by this much.",
     {{run, ab, bisect, compare}}},
    {"gates", {kGates, &Judging::gates}, "",
     "Sets the margin of each named metric, judges every step of it, or turns its gate off.",
     {{run, ab, bisect, compare}}},
    {"subset", {kBoolean, &Judging::subset}, "--subset",
     "Does not count a case that only the base has as missing.",
     {.commands = {run, ab, compare}, .needs = Needs::baseline}},
    {"ignore", {kNames, &Judging::ignore}, "--ignore NAME",
     "Pairs the cases of the two sides without regard to this parameter.",
     {.commands = {run, ab, compare}, .needs = Needs::baseline}},
    {"history", {kPath, &Judging::history}, "--history FILE",
     "Takes the noise of each case from this history database.",
     {.commands = {run, compare}, .needs = Needs::baseline}},
    {"strict", {kBoolean, &Judging::strict}, "--strict",
     "Exits with 4 if a verdict is unsure.",
     {.commands = {run, ab, bisect, compare}, .needs = Needs::baseline}},
  };
  // clang-format on
  return table;
}

const Key* find_key(std::string_view name) {
  const auto key = std::ranges::find(keys(), name, &Key::name);
  return key == keys().end() ? nullptr : &*key;
}

std::string_view Key::parent() const {
  return name == leaf() ? std::string_view() : name.substr(0, name.find('.'));
}

const Value& Key::value_in(const Value& document) const {
  return parent().empty() ? document[name] : document[parent()][leaf()];
}

bool Key::is_taken_by(SuiteCommand command) const {
  return std::ranges::count(rules.commands, command) > 0;
}

}  // namespace runbench::suite
