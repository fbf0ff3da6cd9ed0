#include "suite/python_environment.hpp"

#include <algorithm>

#include "system/python.hpp"

namespace runbench::suite {
namespace fs = std::filesystem;
namespace {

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

}  // namespace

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

}  // namespace runbench::suite
