#include "suite/unused_flags.hpp"

#include <algorithm>

#include "runbench/plugin/detail/wire.hpp"
#include "suite/keys.hpp"

namespace runbench::suite {
namespace {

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
  const std::string reason = "the run has no baseline to be compared with";
  const std::string hint = "add --baseline PATH, or give the flag to 'runbench compare'";
  refuse_if_flag(config.document[key_of(&Judging::history)], reason,
                 "add --baseline PATH; or, to record the run, use 'runbench history add'");
  refuse_flags_that(Needs::baseline, config, reason, hint);
  for (const std::string& name : plugin.option_uses.value_or(OptionUses()).only_comparing)
    refuse_if_flag(config.options[name], reason, hint);
}

}  // namespace runbench::suite
