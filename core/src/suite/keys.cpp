#include "suite/keys.hpp"

#include <algorithm>
#include <limits>

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "formats/units.hpp"
#include "formats/yaml.hpp"

namespace runbench::suite {
namespace {

template <int Least, int Most = std::numeric_limits<int>::max()>
int read_count(const Value& value) {
  return formats::count_of(value, Least, Most);
}

/// Each submitted job has a thread that waits for it, so their number is capped.
int read_job_count(const Value& value) { return std::min(formats::count_of(value, 1), 1000); }

Value as_written(const Value& value) { return value; }

Value read_scalar(const Value& value) {
  value.text();  // This throws for a list or a map.
  return value;
}

Value read_map(const Value& value) {
  value.map();  // This throws for a list or a scalar.
  return value;
}

Value::List read_names(const Value& value) {
  Value::List names = formats::as_list(value);
  std::ranges::for_each(names, read_scalar);
  return names;
}

/// A list of names stands for a list that holds one group.
Value::List read_axis_groups(const Value& value) {
  const Value::List& items = value.list();
  return !items.empty() && items.front().is_scalar() ? Value::List{value} : items;
}

bool has_slash(const Value& value) { return value.text().find('/') != std::string::npos; }

std::string read_program(const Value& value) {
  return has_slash(value) ? formats::path_of(value).string() : value.text();
}

bool is_slurm(const Value& executor) {
  if (executor == "local" || executor == "slurm") return executor == "slurm";
  throw Error(executor.where(), "there is no executor " + executor.quoted(),
              formats::suggest(executor.text(), {"local", "slurm"}));
}

double read_margin(const Value& value) {
  return value == "exact" ? 0 : formats::parse_fraction(value);
}

GateSetting read_gate(const Value::Member& member) {
  const auto& [metric, value] = member;
  GateSetting gate{metric, value.where()};
  if (value.is_map()) {
    formats::check_keys(value, {"margin", "two_sided", "every_step"}, "a gate");
    if (!value["margin"].is_null()) gate.margin = read_margin(value["margin"]);
    if (!value["every_step"].is_null()) gate.every_step = value["every_step"].boolean();
    if (!value["two_sided"].is_null()) gate.two_sided = value["two_sided"].boolean();
  } else if (!value.if_number() && value.if_boolean() == false) {
    gate.is_off = true;
  } else {
    gate.margin = read_margin(value);
  }
  return gate;
}

std::vector<GateSetting> read_gates(const Value& value) {
  std::vector<GateSetting> gates;
  std::ranges::transform(value.map(), std::back_inserter(gates), read_gate);
  return gates;
}

/// Splits `NAME=A,B`. A dash in the name stands for an underscore.
std::pair<std::string, Value> named_values(const Value& text) {
  const auto [name, list] = formats::split_assignment(text);
  return {formats::replaced(name, "-", "_"),
          formats::typed_scalars(formats::split_list(list.text(), ","), text.where())};
}

void add_axis_flag(Value& matrix, const Value& text) {
  const auto [name, values] = named_values(text);
  matrix.set(name, values);
}

void add_rule_flag(Value& rule, const Value& text) {
  auto [name, values] = named_values(text);
  std::ranges::copy(rule[name].list(), std::back_inserter(values.edit_list()));
  rule.set(name, values);
}

void add_variable_flag(Value& env, const Value& text) {
  const auto [name, value] = formats::split_assignment(text);
  env.set(name, value);
}

void add_names_flag(Value& names, const Value& text) {
  for (std::string& name : formats::split_list(text.text(), ","))
    names.edit_list().push_back(Value(std::move(name)).at(text.where()));
}

void add_command_flag(Value& commands, const Value& text) { commands.edit_list().push_back(text); }

constexpr Type<bool> kBoolean{[](const Value& value) { return value.boolean(); }, {"boolean"}};
constexpr Type<int> kCount{read_count<0>, {"count"}};
constexpr Type<int> kStepCount{read_count<1>, {"step_count"}};
constexpr Type<int> kRepeatCount{read_count<1, kMaxRepeat>, {"repeat_count"}};
constexpr Type<int> kJobCount{read_job_count, {"job_count"}};
constexpr Type<double> kDuration{formats::parse_duration, {"duration"}};
constexpr Type<double> kFraction{formats::parse_fraction, {"fraction"}};
constexpr Type<std::filesystem::path> kPath{
    formats::path_of, {.schema = "path", .is_path = [](const Value& /*value*/) { return true; }}};
/// A program is a path, or a name to search for.
constexpr Type<std::string> kProgram{read_program, {.schema = "path", .is_path = has_slash}};
constexpr Type<bool> kExecutor{is_slurm, {"executor"}};
constexpr Type<Value::List> kNames{read_names, {"values", add_names_flag}};
constexpr Type<Value::List> kName{read_names, {"values"}};
constexpr Type<Value::List> kAxisGroups{read_axis_groups, {"axis_groups"}};
constexpr Type<Value::List> kRules{formats::as_list, {"rules"}};
constexpr Type<Value::List> kCommands{formats::as_list, {"commands", add_command_flag}};
constexpr Type<std::vector<GateSetting>> kGates{read_gates,
                                                {.schema = "gates", .merges_by_name = true}};
/// The keys under `slurm` fill the members.
constexpr Type<SlurmSettings> kSlurm{[](const Value& /*value*/) { return SlurmSettings(); },
                                     {.schema = "map", .merges_by_name = true}};

// These stay as they were written, until the plugin or the case is known.
constexpr Type<Value> kPlugin{read_scalar, {.schema = "path", .is_path = has_slash}};
constexpr Type<Value> kOptions{read_map, {"map"}};
constexpr Type<Value> kMatrix{read_map, {"matrix", add_axis_flag}};
constexpr Type<Value> kRule{read_map,
                            {.schema = "rule", .add_flag = add_rule_flag, .merges_by_name = true}};
constexpr Type<Value> kVariables{
    read_map, {.schema = "variables", .add_flag = add_variable_flag, .merges_by_name = true}};
/// A placeholder at the start, such as `{run_dir}`, may stand for an absolute path.
constexpr Type<Value> kDirectory{read_scalar, {.schema = "path", .is_path = [](const Value& cwd) {
                                                 return !cwd.text().starts_with('{');
                                               }}};
constexpr Type<Value> kWords{as_written, {"words"}};
constexpr Type<Value> kScalar{read_scalar, {"scalar"}};
constexpr Type<Value> kDevices{as_written, {"values"}};

}  // namespace

const std::vector<Key>& keys() {
  using enum SuiteCommand;
  const std::vector launching{run, tune, ab, bisect};
  const std::vector resumable{run, tune, ab, bisect, resume};
  constexpr bool kNotStored = false;
  // clang-format off
  static const std::vector<Key> table{
    {"plugin", {kPlugin, &Config::plugin}, "--plugin NAME", launching,
     "Names the plugin, or gives the path of its file."},
    {"options", {kOptions, &Config::options}, "", {},
     "Sets the plugin's own options, which 'runbench --plugin NAME --help' lists."},
    {"arguments", {kWords, &Config::arguments}, "", {},
     "Appends these words to the trainer's arguments."},
    {"matrix", {kMatrix, &Config::matrix}, "--matrix NAME=A,B", launching,
     "Sweeps a parameter or an option over these values."},
    {"zip", {kAxisGroups, &Config::zip}, "", {},
     "Names axes of the matrix that advance together."},
    {"exclude", {kRules, &Config::exclude}, "", {},
     "Leaves out each case that matches all the parameters of one of these rules."},
    {"only", {kRule, &Config::only}, "--only NAME=A,B", {run, tune, ab, bisect, compare},
     "Keeps only the cases that have one of these values."},
    {"prune", {kName, &Config::prune}, "--prune NAME", {run},
     "Skips the larger values of this parameter once one value has run out of memory."},

    {"env", {kVariables, &Config::env}, "--env NAME=VALUE", launching,
     "Sets an environment variable for the jobs."},
    {"cwd", {kDirectory, &Config::cwd}, "--cwd DIR", launching,
     "Runs the jobs in this directory. The default is the current directory."},
    {"setup", {kCommands, &Config::setup}, "--setup COMMAND", launching,
     "Runs this command once, before the first case."},
    {"wrap", {kWords, &Config::wrap}, "--wrap WORDS", launching,
     "Puts these words, such as a profiler's command, in front of the trainer's command."},
    {"python", {kProgram, &Config::python}, "--python PATH", launching,
     "Runs the workload with this Python interpreter."},
    {"ssh_config", {kPath, &Config::ssh_config}, "--ssh-config FILE", launching,
     "Reaches other hosts with this ssh configuration instead of your own.", Needs::other_host},
    {"max_steps", {kStepCount, &Config::max_steps}, "--max-steps N", launching,
     "Ends each job after this many training steps, and counts it as complete."},
    {"probe", {kBoolean, &Config::probe}, "", launching,
     "Measures a PyTorch job from the inside where no metric is declared. This is on by default."},
    {"probe_loss", {kBoolean, &Config::probe_loss}, "--probe-loss", launching,
     "Has the probe also record the loss of each step."},
    {"seed", {kCount, &Config::seed}, "--seed N", launching,
     "Seeds Python, NumPy and PyTorch when a job starts. A script's own seed still applies."},

    {"slurm", {kSlurm, &Config::slurm}, "", launching,
     "Says what each job asks of Slurm.", Needs::slurm},
    {"slurm.partition", {kScalar, &SlurmSettings::partition}, "", {},
     "Submits the jobs to this partition."},
    {"slurm.account", {kScalar, &SlurmSettings::account}, "", {},
     "Charges the jobs to this account."},
    {"slurm.time", {kScalar, &SlurmSettings::time}, "", {},
     "Sets the time limit of each job, as a duration or in Slurm's own format."},
    {"slurm.nodes", {kScalar, &SlurmSettings::nodes}, "", {},
     "Asks for this many nodes for each job."},
    {"slurm.gpus", {kScalar, &SlurmSettings::gpus}, "", {},
     "Asks for this many GPUs on each node, as N or TYPE:N."},
    {"slurm.options", {kWords, &SlurmSettings::options}, "", {},
     "Passes these further options to sbatch."},
    {"slurm.jobs", {kJobCount, &Policy::queue_limit}, "", {},
     "Keeps at most this many jobs in Slurm's queue. The default is 50."},

    {"out", {kPath, &Config::out}, "--out DIR", launching,
     "Stores the results in this directory. The default is a new one under runbench-results.",
     Needs::nothing, kNotStored},
    {"reuse", {kBoolean, &Config::reuse}, "--reuse", {run, tune},
     "Keeps the passing runs that the result directory already holds, and does only the others.",
     Needs::out, kNotStored},
    {"dry_run", {kBoolean, &Config::dry_run}, "--dry-run", {run, tune},
     "Prints the commands instead of running them."},

    {"repeat", {kRepeatCount, &Policy::repeat}, "--repeat N", launching,
     "Runs each case this many times. The default is 1."},
    {"executor", {kExecutor, &Policy::slurm}, "--executor NAME", launching,
     "Says where the jobs run. The choices are local, slurm. The default is local."},
    {"devices", {kDevices, &Policy::devices}, "--devices 0,1,..", resumable,
     "Uses only these accelerators. The default is all that are visible."},
    {"timeout", {kDuration, &Policy::timeout}, "--timeout TIME", resumable,
     "Ends a run after this long, such as 30m."},
    {"stall", {kDuration, &Policy::stall}, "--stall TIME", resumable,
     "Ends a run that logs no new step for this long."},
    {"startup", {kDuration, &Policy::startup}, "--startup TIME", resumable,
     "Ends a run that logs no first step in this time. The default is five times the stall limit."},
    {"grace", {kDuration, &Policy::grace}, "--grace TIME", resumable,
     "Waits this long between SIGTERM and SIGKILL when it ends a job. The default is 5s."},
    {"retries", {kCount, &Policy::retries}, "--retries N", resumable,
     "Retries a run this many times after a collective or device fault. The default is 0."},
    {"fail_fast", {kBoolean, &Policy::fail_fast}, "--fail-fast", {run, resume, tune, ab},
     "Stops at the first run that does not pass."},
    {"telemetry", {kBoolean, &Policy::telemetry}, "", resumable,
     "Samples the devices during each run. This is on by default."},
    {"pack", {kBoolean, &Policy::pack}, "--pack", {run, resume, tune},
     "Runs cases at the same time on separate devices, which can disturb their timings."},
    {"profile", {kBoolean, &Policy::profile}, "--profile", {run, resume, ab},
     "Adds short profiled runs for 'runbench why', which stay out of the figures."},
    {"follow", {kBoolean, &Policy::follow}, "--follow", resumable,
     "Shows the output of the jobs while they run.", Needs::nothing, kNotStored},
    {"detach", {kBoolean, &Policy::detach}, "--detach", {run, resume},
     "Submits the jobs to Slurm and returns. 'runbench resume' collects their results.",
     Needs::nothing, kNotStored},

    {"baseline", {kPath, &Judging::baseline}, "--baseline PATH", {run},
     "Compares the results with this baseline, which may be anything that 'compare' reads."},
    {"margin", {kFraction, &Judging::margin}, "", {run, ab, bisect, compare},
     "Allows the metrics to be worse by this much."},
    {"gates", {kGates, &Judging::gates}, "", {run, ab, bisect, compare},
     "Sets the margin of each named metric, judges every step of it, or turns its gate off."},
    {"subset", {kBoolean, &Judging::subset}, "--subset", {run, ab, compare},
     "Does not count a case that only the base has as missing.", Needs::baseline},
    {"ignore", {kNames, &Judging::ignore}, "--ignore NAME", {run, ab, compare},
     "Pairs the cases of the two sides without regard to this parameter.", Needs::baseline},
    {"history", {kPath, &Judging::history}, "--history FILE", {run, compare},
     "Judges the results against this history, and 'run' also records them there. With a "
     "baseline, the history only gives the noise of each case."},
    {"strict", {kBoolean, &Judging::strict}, "--strict", {run, ab, bisect, compare},
     "Exits with 4 if a verdict is unsure.", Needs::baseline},
    {"confirm", {kBoolean, &Policy::confirm}, "", {run, resume},
     "Runs a suspected regression again before it counts. This is on by default.", Needs::baseline},
    {"confirm_budget", {kDuration, &Policy::confirm_budget}, "--confirm-budget TIME", {run, resume},
     "Starts no further confirming run after this long. The default is the sweep's own duration "
     "or four pairs of runs, whichever is more.", Needs::baseline},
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
  return std::ranges::count(commands, command) > 0;
}

}  // namespace runbench::suite
