#include "launch/code/variables.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "formats/credentials.hpp"
#include "formats/text.hpp"
#include "system/secrets.hpp"

namespace runbench::launch {
namespace {

constexpr std::string_view kChecksum = "checksum";

/// What a search path leads to is compared as code.
bool describes_the_login(const std::string& name) {
  static const RE2 incidental(
      "(BASH|BUILDKITE|CI|CONDA|DBUS|GITHUB|GITLAB|JENKINS|LC|LSB|PBS|RUNBENCH|RUNNER|SLURM|SSH"
      "|TERM|TMUX|VSCODE|XDG)(_.*)?"
      "|_|COLORTERM|COLUMNS|DISPLAY|EDITOR|HOME|HOST|HOSTNAME|LANG|LINES|LOGNAME|NO_COLOR|OLDPWD"
      "|PAGER|PS1|PWD|SHELL|SHLVL|STY|TEMP|TMP|TMPDIR|USER|VIRTUAL_ENV|WINDOW"
      "|KRB5CCNAME|LS_COLORS|MAIL|WINDOWID|XAUTHORITY"
      "|(LD_LIBRARY_|PYTHON)?PATH|.*_(ADDR|PORT|PROXY|proxy|VISIBLE_DEVICES)"
      "|(.*_)?(BUILD|JOB|RUN|SESSION)_?(ID|NAME|NUMBER|URL)",
      RE2::Latin1);
  return RE2::FullMatch(name, incidental);
}

/// A value may be a credential under any name.
std::string public_form_of(const std::string& value) {
  static const RE2 harmless(R"(-?\d{1,4}(\.\d+)?|(?i:true|false|on|off|yes|no)|)");
  if (RE2::FullMatch(value, harmless)) return value;
  return fmt::format("{} {:04x}", kChecksum,
                     formats::stable_hash(formats::without_credentials(value)) & 0xffffU);
}

std::string pattern_for_possible_settings(const system::Environment& environment) {
  static const RE2 identifier(R"([A-Za-z_]\w*)", RE2::Latin1);
  std::vector<std::string> names;
  for (const auto& [name, value] : environment) {
    if (RE2::FullMatch(name, identifier) && !describes_the_login(name) &&
        !system::is_secret_name(name) && !formats::is_credential(name, value))
      names.push_back(name);
  }
  return R"(\b()" + formats::join(names, "|") + R"()\b)";
}

/// Returns whether the plan itself decides the value that its commands get.
bool overrides(const Plan& plan, const std::string& name) {
  return std::ranges::all_of(plan.commands, [&](const Command& command) {
    return command.env.contains(name) || std::ranges::count(command.unset, name) > 0;
  });
}

}  // namespace

Variables variables_read_by(const SuitePlan& plan, const RecordedCode& code,
                            const system::Environment& environment) {
  const RE2 setting(pattern_for_possible_settings(environment), RE2::Latin1);
  Variables variables;
  const auto search = [&](const std::string& text) {
    re2::StringPiece rest(text);
    for (std::string name; RE2::FindAndConsume(&rest, setting, &name) && !name.empty();)
      variables.emplace(name, public_form_of(environment.at(name)));
  };
  std::ranges::for_each(texts_in(code), search);
  std::erase_if(variables, [&](const auto& variable) {
    return std::ranges::all_of(plan.cases, [&](const PlannedCase& point) {
      return overrides(point.plan, variable.first);
    });
  });
  std::ranges::for_each(words_in(plan), search);
  return variables;
}

std::vector<std::string> changed_variables(const store::ResultDirectory& directory,
                                           const system::Environment& environment) {
  const std::optional<CodeRecord> record = read_code_record(directory);
  if (!record || !record->variables) return {};
  const Variables& before = *record->variables;
  std::vector<std::string> names;
  for (const auto& [name, value] : before) {
    if (environment.contains(name) && value == public_form_of(environment.at(name))) continue;
    names.push_back(value.starts_with(kChecksum) ? name
                                                 : fmt::format("{} (was '{}')", name, value));
  }
  for (const auto& [name, value] :
       variables_read_by(directory.sweep().plan, *record, environment)) {
    if (!before.contains(name)) names.push_back(name + " (was not set)");
  }
  return names;
}

}  // namespace runbench::launch
