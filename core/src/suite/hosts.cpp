#include "suite/hosts.hpp"

#include <unistd.h>

#include <algorithm>

#include "formats/files.hpp"

namespace runbench::suite {

std::string ssh_config_of(const Config& config) {
  std::string file = config.ssh_config.value_or("");
  if (!file.empty() && ::access(file.c_str(), R_OK) != 0)
    throw Error(config.where(&Config::ssh_config), formats::file_error("read", file).what());
  return file;
}

void reach_hosts(Plan& plan, const Context& context) {
  const auto is_remote = [](const Command& command) { return !command.host.empty(); };
  if (plan.hosts.empty() && std::ranges::none_of(plan.commands, is_remote)) return;
  plan.ssh_config = context.ssh_config;
  const auto trainer = std::ranges::find(plan.commands, kTrainer, &Command::name);
  if (plan.ssh_config.empty() || trainer == plan.commands.end() || is_remote(*trainer)) return;
  if (plan.ssh_config.find_first_of(" :") != std::string::npos) {
    context.warn("Open MPI cannot take an ssh configuration whose path has a space or a colon");
    return;
  }
  trainer->env.emplace("OMPI_MCA_plm_rsh_agent", "ssh -F " + plan.ssh_config);
  // Otherwise hosts would log in to one another, and they lack the file.
  trainer->env.emplace("OMPI_MCA_plm_rsh_no_tree_spawn", "1");
}

}  // namespace runbench::suite
