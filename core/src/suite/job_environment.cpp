#include "suite/job_environment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "suite/python_environment.hpp"

namespace runbench::suite {
namespace {

using Variables = std::map<std::string, Word>;

/// A plugin that extends a variable, as in `helpers:$PYTHONPATH`, extends the suite's value of it.
std::optional<Word> extended(const Word& theirs, const std::string& name, const Word& suites) {
  Word word;
  for (const Word::Part& part : theirs.parts()) {
    if (part == Word::Part{Word::Kind::path_tail, name}) {
      word += ":" + suites;
    } else {
      word += part == Word::Part{Word::Kind::variable, name} ? suites : Word(part);
    }
  }
  const bool mentions_itself = word != theirs;
  return mentions_itself || theirs == suites ? std::optional(word) : std::nullopt;
}

void add_variables(Command& command, const Variables& variables, const Config& config) {
  for (const auto& [name, value] : variables) {
    std::erase(command.unset, name);
    const auto [theirs, is_new] = command.env.emplace(name, value);
    if (is_new) continue;
    const auto both = extended(theirs->second, name, value);
    if (!both) {
      throw Error(config.env[name].where(),
                  fmt::format("the plugin sets {} itself, to '{}'", name, theirs->second.shown()),
                  "use the plugin's option for it; --help lists them");
    }
    theirs->second = *both;
  }
  command.env.emplace("PYTHONUNBUFFERED", "1");  // Else a killed job's last lines are lost.
}

/// From words such as those of `wrap: env HF_TOKEN=...`. Once known, they are concealed anywhere.
void learn_assigned_secrets(const std::string& text, system::Environment& env) {
  for (const std::string& word :
       formats::split_list(formats::replaced(formats::replaced(text, "'", ""), "\"", ""), " ")) {
    const std::string name = word.substr(0, word.find('='));
    const bool is_variable =
        name != word && formats::is_identifier(name) && std::ranges::none_of(name, ::islower);
    if (is_variable && system::is_secret_name(name) &&
        word.find_first_of("${") == std::string::npos)
      env.emplace(name, word.substr(name.size() + 1));
  }
}

Word working_directory(const Config& config, const Placeholders& placeholders) {
  const Value& cwd = config.cwd;
  if (cwd.is_null()) return std::filesystem::current_path().string();
  const Word word = placeholders.word(cwd);
  const auto is_text = [](const Word::Part& part) { return part.kind == Word::Kind::text; };
  if (std::ranges::all_of(word.parts(), is_text))
    return formats::path_of(Value(word.shown()).at(cwd.where())).string();
  const bool is_relative = is_text(word.parts().front()) && !word.shown().starts_with('/');
  return is_relative ? Word((formats::base_of(cwd) / "").string()) + word : word;
}

}  // namespace

Value extract_secrets(Value document, system::Environment& env) {
  detail::for_each_node(document, [&](const Value& node) {
    if (node.is_string()) learn_assigned_secrets(node.text(), env);
  });
  if (document["env"].is_null()) return document;
  for (auto& [name, value] : document.edit("env").edit_map()) {
    if (!system::is_secret_name(name) || value.is_null()) continue;
    const std::string& text = value.text();
    if (text.starts_with('$') && (text.ends_with('}') || formats::is_identifier(text.substr(1))))
      continue;
    if (without_placeholders(text) != text) {
      throw Error(value.where(), name + " looks like a secret, so it cannot hold a placeholder",
                  "parameters are stored with the results; rename the variable if it is no secret");
    }
    env[name] = text;
    value = Value("${" + name + "}").at(value.where());
  }
  return document;
}

Variables suite_env(const Config& config, const Placeholders& placeholders, bool partial) {
  Variables variables;
  for (const auto& [name, value] : config.env.map()) {
    if (!formats::is_identifier(name)) {
      throw Error(value.where(), "'" + name + "' cannot name a variable",
                  "use letters, digits and '_'");
    }
    if (value.is_null()) continue;
    try {
      variables[name] = placeholders.variable_value(name, value);
    } catch (const Error&) {
      if (!partial) throw;
    }
  }
  return variables;
}

namespace {

/// rsync gives `/./` and a closing slash meanings of their own, so a plain path is made normal.
Word whole_path(Word path, const Word& cwd) {
  if (path.empty() || (path.parts()[0].kind == Word::Kind::text && !path.shown().starts_with('/')))
    path = cwd + "/" + path;
  if (path != path.shown()) return path;
  return (std::filesystem::path(path.shown()) / "").lexically_normal().parent_path().string();
}

void apply_env_and_cwd(Plan& plan, const Config& config, const Placeholders& placeholders,
                       bool is_setup) {
  const Variables variables = suite_env(config, placeholders, is_setup);
  Word cwd;
  try {
    cwd = working_directory(config, placeholders);
  } catch (const Error&) {
    if (!is_setup) throw;
    cwd = std::filesystem::current_path().string();  // It depends on the case.
  }
  for (Command& command : plan.commands) {
    add_variables(command, variables, config);
    for (const auto& [name, value] : config.env.map()) {
      if (!value.is_null()) continue;
      command.env.erase(name);
      command.unset.push_back(name);
    }
    if (command.cwd.empty()) command.cwd = cwd;
  }
  for (Plan::Copy& copy : plan.copies) copy.path = whole_path(copy.path, cwd);
  if (config.python) enter_python_environment(plan, *config.python);
}

}  // namespace

void surround_case(Plan& plan, const Config& config, const Placeholders& placeholders) {
  apply_env_and_cwd(plan, config, placeholders, false);
  const std::vector<Word> wrap = placeholders.words(config.wrap);
  for (Command& command : plan.commands) {
    if (command.name == kTrainer)
      command.argv.insert(command.argv.begin(), wrap.begin(), wrap.end());
  }
}

void surround_setup(Plan& plan, const Config& config, const Placeholders& placeholders) {
  std::vector<Command> commands;
  for (const Value& line : config.setup) {
    commands.push_back(
        {.name = fmt::format("setup-{}", commands.size() + 1), .argv = placeholders.words(line)});
    if (commands.back().argv.empty()) throw Error(line.where(), "a set-up command is empty");
  }
  plan.commands.insert(plan.commands.begin(), commands.begin(), commands.end());
  apply_env_and_cwd(plan, config, placeholders, true);
}

void conceal(Plan& plan, const system::Secrets& secrets) {
  for (Command& command : plan.commands) {
    for (Word& word : command.argv) word = secrets.concealed(word);
    for (auto& [name, value] : command.env) value = secrets.concealed(value);
    command.cwd = secrets.concealed(command.cwd);
  }
  for (Plan::Copy& copy : plan.copies) copy.path = secrets.concealed(copy.path);
}

std::optional<std::string> container_engine(const std::vector<Word>& argv) {
  std::optional<std::string> engine;
  for (const Word& word : argv) {
    const std::string name = std::filesystem::path(word.shown()).filename();
    if (engine && (name == "run" || name == "exec")) return *engine + ' ' + name;
    if (name == "docker" || name == "nvidia-docker" || name == "podman" || name == "nerdctl")
      engine = name;
  }
  return std::nullopt;
}

}  // namespace runbench::suite
