// The JSON reports. Keys are added, and never renamed or removed.
#include "formats/json.hpp"

#include "formats/units.hpp"
#include "launch/scripts/batch_script.hpp"
#include "launch/scripts/ssh_commands.hpp"
#include "report/content/ranking.hpp"
#include "report/formats.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "store/stored_document.hpp"

namespace runbench::reports {
namespace {

Value commands_of(const Plan& plan) {
  Value::List commands;
  for (const Command& command : ssh::spelt_out(plan).commands) {
    Value::List argv;
    for (const Word& word : command.argv) argv.emplace_back(word.shown());
    Value::Map env;
    for (const auto& [name, value] : command.env) env.emplace_back(name, value.shown());
    commands.emplace_back(Value::Map{{"name", command.name},
                                     {"argv", std::move(argv)},
                                     {"env", std::move(env)},
                                     {"unset", detail::encode(command.unset)},
                                     {"cwd", command.cwd.shown()},
                                     {"host", command.host.empty() ? Value() : command.host}});
  }
  return commands;
}

}  // namespace

std::string json(const SuitePlan& plan) {
  Value document = Value::Map{{"plugin", plan.plugin},
                              {"setup", commands_of(plan.setup)},
                              {"files", detail::encode(plan.setup.files)}};
  Value::List& cases = document.edit("cases").edit_list();
  for (const auto& [id, params, own, slurm] : plan.cases) {
    cases.emplace_back(Value::Map{{"id", id},
                                  {"params", params},
                                  {"devices", own.devices},
                                  {"picks_devices", own.picks_devices},
                                  {"locks", detail::encode(own.locks)},
                                  {"hosts", detail::encode(ssh::hosts_of(own))},
                                  {"follows", own.follows},
                                  {"commands", commands_of(own)},
                                  {"files", detail::encode(own.files)},
                                  {"batch_script", slurm ? slurm::batch_script(*slurm) : Value()}});
  }
  return store::versioned_json(std::move(document));
}

std::string json(const Results& results) {
  Value document = detail::encode(results);
  if (results.comparison) document.set("verdict", detail::name_of(results.comparison->verdict));
  return store::versioned_json(std::move(document));
}

std::string json(const Comparison& comparison) {
  return store::versioned_json(detail::encode(comparison));
}

std::string benchmark_action(const Results& results, Better better) {
  Value::List entries;
  for (const CaseResult& result : results.cases) {
    for (const std::string& metric : results.columns) {
      const auto value = passing_value(result, metric);
      if (!value || result.metrics.at(metric).better != better) continue;
      Value entry = Value::Map{{"name", join_nonempty({metric, result.id}, ": ")},
                               {"unit", result.metrics.at(metric).unit},
                               {"value", *value}};
      if (const auto spread = spread_of(result, metric)) {
        entry.set("range", "± " + formats::format_figure(spread->deviation));
        entry.set("extra", "mean of " + formats::counted(spread->runs, "run"));
      }
      entries.push_back(std::move(entry));
    }
  }
  return formats::to_json(std::move(entries));
}

}  // namespace runbench::reports
