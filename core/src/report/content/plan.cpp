// The document on a plan, which shows the commands that a sweep would run.
#include <fmt/format.h>

#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "launch/scripts/batch_script.hpp"
#include "launch/scripts/ssh_commands.hpp"
#include "report/content/documents.hpp"
#include "suite/matrix.hpp"

namespace runbench::reports {
namespace {

/// Quotes a word as for a shell, except for its placeholders.
std::string shown(const Word& word) {
  std::string out;
  for (const Word::Part& part : word.parts()) {
    out += part.kind == Word::Kind::text ? formats::shell_quote(part.text) : Word(part).shown();
  }
  return out.empty() ? "''" : out;
}

Code commands_block(const Plan& plan) {
  std::vector<std::string> lines;
  for (const Plan::File& file : plan.files) lines.push_back("# writes <run_dir>/" + file.name);
  if (plan.picks_devices) lines.emplace_back("# chooses its own devices");
  if (!plan.locks.empty()) lines.push_back("# holds " + formats::join(plan.locks, ", "));
  if (!plan.follows.is_null()) lines.push_back("# follows " + suite::case_id(plan.follows));
  if (const auto hosts = ssh::hosts_of(plan); !hosts.empty())
    lines.push_back("# checks " + formats::join(hosts, ", "));
  const Word* cwd = nullptr;
  for (const Command& command : ssh::spelt_out(plan).commands) {
    if (!command.host.empty()) lines.push_back("# on " + command.host);
    if (cwd == nullptr || *cwd != command.cwd) lines.push_back("cd " + shown(command.cwd));
    cwd = &command.cwd;
    std::vector<std::string> words;
    if (!command.unset.empty()) words.emplace_back("env");
    for (const std::string& name : command.unset) words.push_back("-u " + name);
    for (const auto& [name, value] : command.env) words.push_back(name + '=' + shown(value));
    for (const Word& word : command.argv) words.push_back(shown(word));
    lines.push_back(formats::join(words, " "));
  }
  return {lines};
}

Code batch_script_block(const std::optional<SlurmRequest>& request) {
  if (!request) return {};
  return {formats::split_list(slurm::batch_script(*request), "\n"),
          fmt::format("# Slurm runs that{} through this script",
                      request->trains_on_each_node ? " on each node" : "")};
}

}  // namespace

Document document_of(const SuitePlan& plan) {
  Section cases{.title = "Commands",
                .blocks = {Section{"set-up", {commands_block(plan.setup)}}},
                .is_self_evident = true};
  for (const PlannedCase& planned : plan.cases) {
    const int devices = planned.plan.devices;
    cases.blocks.emplace_back(
        Section{planned.id + (devices > 0 ? " (" + formats::counted(devices, "device") + ')' : ""),
                {commands_block(planned.plan), batch_script_block(planned.slurm)}});
  }
  Document document{plan.plugin, "Plan", formats::counted(plan.cases.size(), "case")};
  document.sections.push_back(std::move(cases));
  return document;
}

}  // namespace runbench::reports
