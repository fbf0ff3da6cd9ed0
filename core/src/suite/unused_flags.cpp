#include "suite/unused_flags.hpp"

#include <algorithm>

#include "formats/tree.hpp"

namespace runbench::suite {
namespace {

void refuse_if_flag(const Value& setting, const std::string& reason, const std::string& hint) {
  if (!setting.is_null() && setting.where().source.starts_with("--"))
    throw Error(setting.where(), "this flag has no effect, because " + reason, hint);
}

}  // namespace

void refuse_unused_launch_flags(const Planned& planned) {
  const Value& document = planned.document;
  if (document["executor"] != "slurm") {
    for (const auto& [key, value] : document["slurm"].map())
      refuse_if_flag(value, "the executor is local", "leave it out, or use --executor slurm");
  }
  if (document["out"].is_null()) {
    refuse_if_flag(document["reuse"], "each run gets a new result directory",
                   "name the directory to reuse with --out");
  }
  const SuitePlan& plan = planned.sweep.plan;
  const auto uses_ssh = [](const PlannedCase& point) { return !point.plan.ssh_config.empty(); };
  if (plan.setup.ssh_config.empty() && std::ranges::none_of(plan.cases, uses_ssh))
    refuse_if_flag(document["ssh_config"], "no case uses another host", "leave it out");
}

void refuse_judging_flags(const Planned& planned, const Description& plugin) {
  const Value& document = planned.document;
  const std::string reason = "the run has no baseline to be compared with";
  const std::string hint = "add --baseline PATH, or give the flag to 'runbench compare'";
  refuse_if_flag(document["history"], reason,
                 "add --baseline PATH; or, to record the run, use 'runbench history add'");
  for (const char* key : {"strict", "subset"}) refuse_if_flag(document[key], reason, hint);
  for (const Value& name : formats::as_list(document["ignore"])) refuse_if_flag(name, reason, hint);
  for (const std::string& name : plugin.option_uses.value_or(OptionUses()).only_comparing)
    refuse_if_flag(document["options"][name], reason, hint);
}

}  // namespace runbench::suite
