// Turns the table of keys into flags, and flags into the keys of a document.
#include <algorithm>
#include <array>

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "formats/yaml.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "runbench/suite_flags.hpp"
#include "suite/keys.hpp"
#include "suite/options.hpp"
#include "suite/planner.hpp"

namespace runbench {
namespace suite {
namespace {

/// A flag that does something other than give its key a value of the key's type. The commands that
/// take it are those of the key.
struct SpecialFlag {
  std::string_view key;
  std::string_view usage;
  std::string_view help;
  void (*add)(Value& overrides, const Value& text, const Description& plugin);
};

void add_fixed_value(Value& overrides, const Value& text, const Description& plugin) {
  const auto [written, value] = formats::split_assignment(text);
  const std::string name = formats::replaced(written, "-", "_");
  if (find_option(plugin, name) != nullptr) return overrides.edit("options").set(name, value);
  overrides.edit("matrix").set(name, formats::typed_scalars({value.text()}, text.where()));
}

void add_slurm_setting(Value& overrides, const Value& text, const Description& /*plugin*/) {
  const auto [name, value] = formats::split_assignment(text);
  overrides.edit("slurm").set(formats::replaced(name, "-", "_"), value);
  if (overrides["executor"].is_null()) overrides.set("executor", "slurm");
}

void add_margin(Value& overrides, const Value& text, const Description& /*plugin*/) {
  if (text.text().find('=') == std::string::npos)
    return overrides.set("margin", formats::typed_scalar(text.text()).at(text.where()));
  const auto [metric, margin] = formats::split_assignment(text);
  overrides.edit("gates").set(metric, margin);
}

void add_curve(Value& overrides, const Value& text, const Description& /*plugin*/) {
  const auto [metric, margin] = formats::split_assignment(text);
  overrides.edit("gates").set(
      metric, Value(Value::Map{{"every_step", true}, {"margin", margin}}).at(text.where()));
}

/// A flag that has no function is a switch that turns its key off.
constexpr std::array kSpecialFlags{
    SpecialFlag{"matrix", "--set NAME=VALUE",
                "Gives a parameter or an option one value. You can repeat this flag.",
                add_fixed_value},
    SpecialFlag{"slurm", "--slurm KEY=VALUE",
                "Runs the jobs under Slurm, and sets their partition, account, time, nodes, gpus, "
                "options or jobs. You can repeat this flag.",
                add_slurm_setting},
    SpecialFlag{"probe", "--no-probe", "Does not load the probe into the jobs."},
    SpecialFlag{"fail_fast", "--keep-going", "Continues after a run that does not pass."},
    SpecialFlag{"telemetry", "--no-telemetry", "Does not sample the devices during a run."},
    SpecialFlag{"confirm", "--no-confirm",
                "Starts no extra runs to confirm a suspected regression."},
    SpecialFlag{"margin", "--margin [METRIC=]2%",
                "Allows one metric, or every metric, to be worse by this much. METRIC=off turns "
                "that metric's gate off. You can repeat this flag.",
                add_margin},
    SpecialFlag{"gates", "--curve METRIC=2%",
                "Judges every step of a metric with this margin. METRIC=exact allows no "
                "difference. You can repeat this flag.",
                add_curve},
};

/// Takes a usage such as `--timeout TIME` apart.
CommandLineFlag flag_from(std::string_view usage, std::string help = {},
                          std::string_view section = {}) {
  const std::vector<std::string> words = formats::split(usage.substr(2), " ");
  return {words.front(), words.size() > 1 ? words.back() : "", std::move(help), 0,
          std::string(section)};
}

void add_plain_flag(const Key& key, const Value& text, Value& value) {
  if (key.field.syntax.add_flag != nullptr) return key.field.syntax.add_flag(value, text);
  const bool is_switch = flag_from(key.flag).value.empty();
  value = (is_switch ? Value(true) : formats::typed_scalar(text.text())).at(text.where());
}

/// Throws if a flag gave the value or any part of it.
void refuse_if_flag(Value value, const std::string& reason, const std::string& hint) {
  detail::for_each_node(value, [&](const Value& node) {
    if (node.where().source.starts_with("--"))
      throw Error(node.where(), "this flag has no effect, because " + reason, hint);
  });
}

void refuse_flags_that(Needs need, const Config& config, const std::string& reason,
                       const std::string& hint) {
  for (const Key& key : keys()) {
    if (key.needs == need) refuse_if_flag(key.value_in(config.document), reason, hint);
  }
}

}  // namespace

void refuse_unused_launch_flags(const Planned& planned) {
  const Config& config = planned.config;
  if (!config.policy.slurm) {
    refuse_flags_that(Needs::slurm, config, "the executor is local",
                      "leave it out, or use --executor slurm");
  }
  if (!config.out) {
    refuse_flags_that(Needs::out, config, "each run gets a new result directory",
                      "name the directory to reuse with --out");
  }
  const SuitePlan& plan = planned.sweep.plan;
  const auto uses_ssh = [](const PlannedCase& point) { return !point.plan.ssh_config.empty(); };
  if (plan.setup.ssh_config.empty() && std::ranges::none_of(plan.cases, uses_ssh))
    refuse_flags_that(Needs::other_host, config, "no case uses another host", "leave it out");
}

void refuse_judging_flags(const Planned& planned, const Description& plugin) {
  const Config& config = planned.config;
  if (config.judging.history) return;
  const std::string reason = "the run has no baseline to be compared with";
  const std::string hint =
      "add --baseline PATH or --history FILE, or give the flag to 'runbench compare'";
  refuse_flags_that(Needs::baseline, config, reason, hint);
  for (const std::string& name : plugin.option_uses.value_or(OptionUses()).only_comparing)
    refuse_if_flag(config.options[name], reason, hint);
}

}  // namespace suite

std::vector<CommandLineFlag> suite_flags(SuiteCommand command) {
  std::vector<CommandLineFlag> flags;
  for (const suite::Key& key : suite::keys()) {
    if (!key.is_taken_by(command)) continue;
    std::string help(key.help);
    if (key.field.syntax.add_flag != nullptr) help += " You can repeat this flag.";
    if (!key.flag.empty()) flags.push_back(suite::flag_from(key.flag, help, key.field.section));
    for (const suite::SpecialFlag& flag : suite::kSpecialFlags) {
      if (flag.key == key.name)
        flags.push_back(suite::flag_from(flag.usage, std::string(flag.help), key.field.section));
    }
  }
  return flags;
}

void add_suite_flag(Value& overrides, const std::string& name, const std::string& text,
                    const Description& plugin) {
  const Value given = Value(text).at({"--" + name});
  for (const suite::SpecialFlag& flag : suite::kSpecialFlags) {
    if (suite::flag_from(flag.usage).name != name) continue;
    if (flag.add != nullptr) return flag.add(overrides, given, plugin);
    return overrides.set(flag.key, Value(false).at(given.where()));
  }
  for (const suite::Key& key : suite::keys()) {
    if (!key.flag.empty() && suite::flag_from(key.flag).name == name)
      suite::add_plain_flag(key, given, overrides.edit(key.name));
  }
}

}  // namespace runbench
