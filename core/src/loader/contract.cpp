#include "loader/contract.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "formats/files.hpp"
#include "formats/shell.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::loader {
namespace {

constexpr const char* kFaultHint = "this is a fault in the plugin; report it to its author";

void require(bool holds, const std::string& plugin, const std::string& breach) {
  if (!holds) throw plugin_fault(fmt::format("plugin '{}' {}", plugin, breach));
}

bool is_trainer(const Command& command) { return command.name == kTrainer; }

}  // namespace

Error plugin_fault(const std::string& message) { return Error(message, kFaultHint); }

bool is_plugin_fault(const Error& error) { return error.hint() == kFaultHint; }

bool is_plain_name(const std::string& name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](char c) { return scan::is_word(c) || c == '-'; });
}

void check_requirements(const std::vector<std::string>& requirements, const std::string& plugin) {
  // No feature of this release has to be required, so any name here belongs to a later release.
  if (requirements.empty()) return;
  throw Error(fmt::format("plugin '{}' is too new: it requires '{}', which this runbench lacks",
                          plugin, requirements.front()),
              "upgrade runbench");
}

void check_description(const Description& description, const std::string& plugin) {
  require(is_plain_name(description.name), plugin,
          "has the invalid name '" + description.name + "'");
  for (const auto* files : {&description.result_files, &description.comparison_files}) {
    for (const auto& [format, name] : *files)
      require(formats::stays_inside(name), plugin,
              "names the report '" + name + "' outside the result directory");
  }
  std::set<std::string> seen;
  for (const Option& option : description.options) {
    require(formats::is_identifier(option.name), plugin,
            "has the invalid option name '" + option.name + "'");
    require(seen.insert(option.name).second, plugin,
            "describes the option '" + option.name + "' twice");
  }
}

void check_plan(const Plan& plan, const std::string& plugin) {
  check_requirements(plan.requirements, plugin);
  require(plan.devices >= 0, plugin, "planned a negative number of devices");
  std::set<std::string> seen;
  for (const Command& command : plan.commands) {
    require(is_plain_name(command.name) && seen.insert(command.name).second, plugin,
            "planned a command with the invalid or repeated name '" + command.name + "'");
    require(!command.argv.empty(), plugin, "planned a command with no program");
    std::vector<std::string> variables = command.unset;
    for (const auto& [name, value] : command.env) variables.push_back(name);
    for (const std::string& name : variables)
      require(formats::is_identifier(name), plugin, "planned the invalid variable '" + name + "'");
    if (!command.host.empty()) formats::check_host_name(command.host, {});
  }
  for (const std::string& host : plan.hosts) formats::check_host_name(host, {});
  for (const Plan::Copy& copy : plan.copies) {
    if (!copy.from.empty()) formats::check_host_name(copy.from, {});
  }
  std::vector<std::string> paths = plan.reading.logs;
  for (const Plan::File& file : plan.files) paths.push_back(file.name);
  for (const std::string& path : paths) {
    require(formats::stays_inside(path), plugin,
            "planned the file '" + path + "' outside the run's directory");
  }
}

void check_has_trainer(const Plan& plan, const std::string& plugin) {
  require(std::ranges::any_of(plan.commands, is_trainer), plugin,
          "planned no command named 'train'");
}

const Command& trainer_of(const Plan& plan) {
  return *std::ranges::find_if(plan.commands, is_trainer);
}

}  // namespace runbench::loader
