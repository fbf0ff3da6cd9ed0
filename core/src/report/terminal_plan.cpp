#include <fmt/format.h>

#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "launch/scripts/batch_script.hpp"
#include "launch/scripts/ssh_commands.hpp"
#include "report/reporters.hpp"
#include "suite/matrix.hpp"

namespace runbench::reports {
namespace {

/// Quoted as for a shell, except for the references.
std::string shown(const Word& word) {
  std::string out;
  for (const Word::Part& part : word.parts()) {
    out += part.kind == Word::Kind::text ? formats::shell_quote(part.text) : Word(part).shown();
  }
  return out.empty() ? "''" : formats::printable(out);
}

std::string lines_of(const Plan& plan) {
  std::string out;
  for (const Plan::File& file : plan.files)
    out += fmt::format("  # writes <run_dir>/{}\n", formats::printable(file.name));
  if (plan.picks_devices) out += "  # chooses its own devices\n";
  if (!plan.locks.empty())
    out += fmt::format("  # holds {}\n", formats::printable(formats::join(plan.locks, ", ")));
  if (!plan.follows.is_null())
    out += fmt::format("  # follows {}\n", formats::printable(suite::case_id(plan.follows)));
  if (const auto hosts = ssh::hosts_of(plan); !hosts.empty())
    out += fmt::format("  # checks {}\n", formats::join(hosts, ", "));
  const Word* cwd = nullptr;
  for (const Command& command : ssh::spelt_out(plan).commands) {
    if (!command.host.empty()) out += fmt::format("  # on {}\n", command.host);
    if (cwd == nullptr || *cwd != command.cwd) out += fmt::format("  cd {}\n", shown(command.cwd));
    cwd = &command.cwd;
    std::vector<std::string> words;
    if (!command.unset.empty()) words.emplace_back("env");
    for (const std::string& name : command.unset) words.push_back("-u " + name);
    for (const auto& [name, value] : command.env) words.push_back(name + '=' + shown(value));
    for (const Word& word : command.argv) words.push_back(shown(word));
    out += fmt::format("  {}\n", formats::join(words, " "));
  }
  return out;
}

std::string script_lines(const std::optional<SlurmRequest>& request) {
  if (!request) return "";
  std::string out = fmt::format("  # Slurm runs that{} through this script:\n",
                                request->trains_on_each_node ? " on each node" : "");
  for (const std::string& line : formats::split_list(slurm::batch_script(*request), "\n"))
    out += fmt::format("    {}\n", formats::printable(line));
  return out;
}

}  // namespace

std::string terminal_plan(const SuitePlan& plan) {
  std::string out =
      fmt::format("{}: {}\n", plan.plugin, formats::counted(plan.cases.size(), "case"));
  if (const std::string setup = lines_of(plan.setup); !setup.empty()) out += "\nset-up\n" + setup;
  for (const PlannedCase& point : plan.cases) {
    const int devices = point.plan.devices;
    out +=
        fmt::format("\n{}{}\n{}", formats::printable(point.id),
                    devices > 0 ? fmt::format("  ({})", formats::counted(devices, "device")) : "",
                    lines_of(point.plan) + script_lines(point.slurm));
  }
  return out;
}

}  // namespace runbench::reports
