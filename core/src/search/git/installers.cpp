#include "search/git/installers.hpp"

#include <re2/re2.h>

#include "formats/text.hpp"
#include "launch/code/code_files.hpp"
#include "runbench/plugin/value.hpp"
#include "search/git/path_roles.hpp"
#include "system/bindings.hpp"
#include "system/startup_hook.hpp"

namespace runbench::search {
namespace fs = std::filesystem;
namespace {

constexpr const char* kOwnPackages =
#include "src/search/git/revision_hook/own_packages.py.inc"
    ;

/// Returns the scripts and the Makefile that a command's line names.
std::string scripts_named_in(const std::string& line, const fs::path& cwd) {
  std::string text;
  for (const std::string& word : formats::split_list(line, launch::kWordSeparators)) {
    const fs::path file = cwd / (word == "make" ? "Makefile" : word);
    if (launch::file_status(file) &&
        (word == "make" || launch::kind_of(file, true) == launch::FileKind::script))
      text += launch::first_bytes(file, launch::kSmallFileBytes) + '\n';
  }
  return text;
}

void check_uv_has_a_view(const std::string& text, const system::Environment& variables) {
  static const RE2 project(R"((?m)^[^#\n]*\buv pip install\b.*\s["']?\.($|[\s\[/"';]))",
                           RE2::Latin1);
  static const RE2 elsewhere(R"((?m)^[^#\n]*(uv pip .*--system(\s|$)|UV_SYSTEM_PYTHON|)"
                             R"((conda|mamba) activate|\s["']?(/|~|\$\{?HOME)\S*/bin/activate))",
                             RE2::Latin1);
  if (!RE2::PartialMatch(text, project)) return;
  if (!variables.contains("UV_SYSTEM_PYTHON") && !RE2::PartialMatch(text, elsewhere)) return;
  throw Error("the set-up would have uv install each revision into a Python that they share",
              "install with pip, or activate a virtual environment before you start runbench");
}

}  // namespace

Installers find_installers(const Plan& setup, const system::Environment& environment) {
  static const RE2 creates(R"(-m\W+venv|virtualenv|\buv\W+(venv|sync)|(conda|mamba)\W.*create)");
  static const RE2 installs(R"(\buv (pip|sync.*--active)\b|\b(poetry|pdm) (install|sync)\b)",
                            RE2::Latin1);
  Installers found;
  for (const Command& command : setup.commands) {
    std::string line;
    for (const Word& word : command.argv) line += word.shown() + ' ';
    found.makes_environment |= RE2::PartialMatch(line, creates);
    const std::string text = line + '\n' + scripts_named_in(line, command.cwd.shown());
    if (!command.host.empty() || !RE2::PartialMatch(text, installs)) continue;
    found.bypasses_hook = true;
    system::Environment variables = system::environment_of(command, {.environment = &environment});
    check_uv_has_a_view(text, variables);
    const fs::path python = system::find_program("python", variables).value_or("");
    for (const fs::path& prefix :
         {python.parent_path().parent_path(), fs::path(variables["VIRTUAL_ENV"])}) {
      if (prefix.is_absolute() && is_python_environment(prefix)) found.targets.insert(prefix);
    }
  }
  return found;
}

Plan::File own_packages_module() { return {"own_packages.py", kOwnPackages}; }

void add_installed_programs(const std::vector<Plan*>& plans, const fs::path& tree) {
  for (Plan* plan : plans) {
    for (Command& command : plan->commands) {
      if (command.host.empty()) system::prepend_entry(command, "PATH", tree / ".git/runbench/bin");
    }
  }
}

}  // namespace runbench::search
