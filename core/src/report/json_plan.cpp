#include "launch/scripts/batch_script.hpp"
#include "launch/scripts/ssh_commands.hpp"
#include "report/reporters.hpp"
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

std::string json_plan(const SuitePlan& plan) {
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

}  // namespace runbench::reports
