#include "suite/job_environment.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "formats/passwords.hpp"
#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "runbench/plugin/scanner.hpp"
#include "system/credential_store.hpp"
#include "system/probe_names.hpp"
#include "system/python.hpp"

namespace runbench::suite {
namespace fs = std::filesystem;
namespace {

using Variables = std::map<std::string, Word>;

/// If the plugin extends a variable, as in `helpers:$PYTHONPATH`, this puts the suite's value in
/// place of the old one. Returns nothing if the plugin sets a different value instead.
std::optional<Word> extend_variable(const Word& of_plugin, const std::string& name,
                                    const Word& of_suite) {
  Word word;
  for (const Word::Part& part : of_plugin.parts()) {
    if (part == Word::Part{Word::Kind::path_tail, name}) {
      word += ":" + of_suite;
    } else {
      word += part == Word::Part{Word::Kind::variable, name} ? of_suite : Word(part);
    }
  }
  const bool mentions_itself = word != of_plugin;
  return mentions_itself || of_plugin == of_suite ? std::optional(word) : std::nullopt;
}

void add_variables(Command& command, const Variables& variables, const Config& config) {
  for (const auto& [name, value] : variables) {
    std::erase(command.unset, name);
    const auto [of_plugin, is_new] = command.env.emplace(name, value);
    if (is_new) continue;
    const auto both = extend_variable(of_plugin->second, name, value);
    if (!both) {
      throw Error(
          config.env[name].where(),
          fmt::format("the plugin sets {} itself, to '{}'", name, of_plugin->second.shown()),
          "use the plugin's option for it; --help lists the options");
    }
    of_plugin->second = *both;
  }
  command.env.emplace("PYTHONUNBUFFERED", "1");  // This saves a killed job's last lines.
}

/// Finds the secrets in words such as `env HF_TOKEN=...`, so that they are concealed everywhere.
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

/// A path that starts with a reference, such as `{run_dir}`, counts as absolute.
bool is_relative(const Word& path) {
  return path.empty() ||
         (path.parts()[0].kind == Word::Kind::text && !path.shown().starts_with('/'));
}

Word working_directory(const Config& config, const Placeholders& placeholders) {
  const Value& cwd = config.cwd;
  if (cwd.is_null()) return fs::current_path().string();
  const Word word = placeholders.word(cwd);
  if (word == word.shown()) return formats::path_of(Value(word.shown()).at(cwd.where())).string();
  return is_relative(word) ? Word((formats::base_of(cwd) / "").string()) + word : word;
}

/// rsync gives `/./` and a trailing slash special meanings, so a path of plain text is normalized.
Word absolute_path(Word path, const Word& cwd) {
  if (is_relative(path)) path = cwd + "/" + path;
  if (path != path.shown()) return path;
  return (fs::path(path.shown()) / "").lexically_normal().parent_path().string();
}

/// Returns the directory that must come first on PATH. A bare name needs none, unless it is found
/// in a Python environment.
fs::path bin_directory(const fs::path& python, const system::Environment& env) {
  if (python.has_parent_path()) return python.parent_path();
  const fs::path found = system::find_program(python, env).value_or("").parent_path();
  return system::is_environment_bin(found) ? found : fs::path();
}

/// Returns the command's program if it is a script of another interpreter. Examples are a
/// `torchrun` that only another environment has, and a script that starts with
/// `#!/usr/bin/python3`.
std::optional<fs::path> foreign_script(const Command& command, const fs::path& bin,
                                       system::Environment env) {
  if (!command.host.empty() || bin.empty()) return std::nullopt;
  const auto own_path = command.env.find("PATH");
  env["PATH"] = bin.string() + ':' +
                (own_path != command.env.end() ? own_path->second.shown() + ':' : "") + env["PATH"];
  const auto program = system::find_program(command.argv.front().shown(), env, command.cwd.shown());
  if (!program || program->parent_path() == bin) return std::nullopt;
  const fs::path interpreter = system::python_of(*program).value_or("");
  const bool is_foreign = interpreter.is_absolute() && interpreter != *program;
  return is_foreign ? std::optional(program->lexically_normal()) : std::nullopt;
}

void prepend_to_path(Command& command, const std::string& bin) {
  if (!command.host.empty()) {  // Only that host knows the rest of its PATH.
    command.argv.insert(command.argv.begin(), {"sh", "-c", R"(PATH=$0:$PATH; exec "$@")", bin});
    return;
  }
  std::erase(command.unset, "PATH");
  const auto [path, is_new] = command.env.emplace("PATH", Word::prepended(bin, "PATH"));
  if (!is_new && !path->second.shown().starts_with(bin + ':'))
    path->second = Word(bin + ':') + path->second;
}

/// Changes each command as activating the environment would. This interpreter runs any command that
/// starts with `python`, and a trainer that is a script of another interpreter.
void enter_python_environment(Plan& plan, const std::string& python) {
  const system::Environment env = system::current_environment();
  const fs::path bin = bin_directory(python, env);
  for (Command& command : plan.commands) {
    if (command.argv.empty()) continue;
    Word& program = command.argv.front();
    if (!fs::path(program.shown()).has_parent_path() && system::is_interpreter(program.shown())) {
      program = python;
    } else if (const auto script = foreign_script(command, bin, env);
               script && command.name == kTrainer) {
      program = script->string();
      command.argv.insert(command.argv.begin(), python);
    }
    if (bin.empty()) continue;
    prepend_to_path(command, bin);
    if (!fs::exists(bin.parent_path() / "pyvenv.cfg")) continue;
    command.env.emplace("VIRTUAL_ENV", bin.parent_path().string());
    if (!command.env.contains("PYTHONHOME")) command.unset.emplace_back("PYTHONHOME");
  }
}

void apply_env_and_cwd(Plan& plan, const Config& config, const Placeholders& placeholders,
                       bool is_setup) {
  const Variables variables = suite_env(config, placeholders, is_setup);
  Word cwd;
  try {
    cwd = working_directory(config, placeholders);
  } catch (const Error&) {
    if (!is_setup) throw;
    cwd = fs::current_path().string();  // The suite's `cwd` needs a case.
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
  for (Plan::Copy& copy : plan.copies) copy.path = absolute_path(copy.path, cwd);
  if (config.python) enter_python_environment(plan, *config.python);
}

/// Only the settings that differ from the defaults become variables, so that a run is reused
/// exactly if they are the same.
void add_probe_settings(Command& trainer, const Config& config) {
  if (!config.probe && (config.probe_loss || config.seed)) {
    throw Error(config.seed ? config.where(&Config::seed) : config.where(&Config::probe_loss),
                "this setting needs the probe, which is turned off",
                "leave out either this setting or --no-probe");
  }
  if (!config.probe) trainer.env[system::kProbeMode] = system::kProbeOff;
  if (config.probe_loss) trainer.env[system::kProbeLoss] = "1";
  if (!config.seed) return;
  trainer.env[system::kProbeSeed] = std::to_string(*config.seed);
  trainer.env.emplace("PYTHONHASHSEED", std::to_string(*config.seed));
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
    system::note_secret_variable(name, text);
    value = Value("${" + name + "}").at(value.where());
  }
  return document;
}

Value with_secrets_restored(Value document, const system::Environment& env) {
  static const RE2 reference(fmt::format(R"((\$\{{{}(\w+)\}}))", kValueOfPrefix));
  detail::for_each_node(document, [&](Value& node) {
    const std::string text = node.is_string() ? node.text() : "";
    re2::StringPiece rest(text);
    for (std::string whole, name; RE2::FindAndConsume(&rest, reference, &whole, &name);) {
      if (!env.contains(name)) {
        throw Error(node.where(), "the suite needs the variable " + name + ", which is not set",
                    "export it; runbench does not store the values of secret variables");
      }
      system::note_secret_variable(name, env.at(name));
      node = Value(formats::replaced(node.text(), whole, env.at(name))).at(node.where());
    }
  });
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
      variables[name] = placeholders.word(value, name);
    } catch (const Error&) {
      if (!partial) throw;
    }
  }
  return variables;
}

void complete_case_plan(Plan& plan, const Config& config, const Placeholders& placeholders) {
  apply_env_and_cwd(plan, config, placeholders, false);
  const std::vector<Word> wrap = placeholders.words(config.wrap);
  for (Command& command : plan.commands) {
    if (command.name != kTrainer) continue;
    command.argv.insert(command.argv.begin(), wrap.begin(), wrap.end());
    add_probe_settings(command, config);
  }
}

void complete_setup_plan(Plan& plan, const Config& config, const Placeholders& placeholders) {
  std::vector<Command> commands;
  for (const Value& line : config.setup) {
    commands.push_back(
        {.name = fmt::format("setup-{}", commands.size() + 1), .argv = placeholders.words(line)});
    if (commands.back().argv.empty()) throw Error(line.where(), "a set-up command is empty");
  }
  plan.commands.insert(plan.commands.begin(), commands.begin(), commands.end());
  apply_env_and_cwd(plan, config, placeholders, true);
}

void apply_ssh_config(Plan& plan, const Context& context) {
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
  // Otherwise the hosts would log in to one another, and they do not have the file.
  trainer->env.emplace("OMPI_MCA_plm_rsh_no_tree_spawn", "1");
}

void conceal(Plan& plan, const system::Secrets& secrets) {
  for (Command& command : plan.commands) {
    for (Word& word : command.argv) word = secrets.concealed(word);
    for (auto& [name, value] : command.env) value = secrets.concealed(value);
    command.cwd = secrets.concealed(command.cwd);
  }
  for (Plan::Copy& copy : plan.copies) copy.path = secrets.concealed(copy.path);
}

Value settings_of(const Command& command) {
  Value settings = Value::Map();
  const auto add = [&](const std::string& name, const std::string& text) {
    Value& known = settings.edit(name);
    known = known.is_null() || known.text().empty() ? text : known.text() + ' ' + text;
  };
  std::string owner = "command";
  std::string before;
  int passwords = 0;
  for (const Word& word : command.argv) {
    const std::string text = word.shown();
    // Settings lose the order of the words, which is all that marks such a password.
    if (const std::string_view password = formats::password_in(before, text); !password.empty())
      add("password " + std::to_string(++passwords), std::string(password));
    before += text + ' ';
    if (!text.starts_with("--") || scan::contains(text.substr(0, text.find('=')), " ")) {
      add(std::exchange(owner, "command"), text);
    } else if (const std::size_t equals = text.find('='); equals != std::string::npos) {
      add(text.substr(0, equals), text.substr(equals + 1));
      owner = "command";
    } else {
      add(owner = text, "");
    }
  }
  for (auto& [name, value] : settings.edit_map()) {
    if (value.text().empty()) value = true;
  }
  for (const auto& [name, value] : command.env) {
    if (name != "PYTHONUNBUFFERED") settings.set('$' + name, value.shown());
  }
  return settings;
}

std::optional<std::string> container_engine(const std::vector<Word>& argv) {
  std::optional<std::string> engine;
  for (const Word& word : argv) {
    const std::string name = fs::path(word.shown()).filename();
    if (engine && (name == "run" || name == "exec")) return *engine + ' ' + name;
    if (name == "docker" || name == "nvidia-docker" || name == "podman" || name == "nerdctl")
      engine = name;
  }
  return std::nullopt;
}

std::optional<std::string> detached_container_engine(const std::vector<Word>& argv) {
  const auto engine = container_engine(argv);
  return engine == "podman run" ? std::nullopt : engine;
}

}  // namespace runbench::suite
