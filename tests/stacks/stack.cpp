#include "stacks/stack.hpp"

#include <cstdlib>
#include <fstream>

namespace runbench::test {
namespace {

/// The same rule as in install.sh.
fs::path stacks_directory() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value != nullptr ? value : "");
  };
  if (fs::path chosen = variable("RUNBENCH_STACKS"); !chosen.empty()) return chosen;
  const fs::path cache = variable("XDG_CACHE_HOME");
  return (cache.empty() ? variable("HOME") / ".cache" : cache) / "runbench/stacks";
}

}  // namespace

fs::path stack_python(const std::string& name) {
  fs::path python = stacks_directory() / name / "bin/python";
  if (fs::exists(python)) return python;
  throw Error(python.string() + " does not exist; install it with tests/stacks/install.sh " + name);
}

std::vector<pid_t> processes_naming(const std::string& text) {
  std::vector<pid_t> found;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    const auto pid = Value(entry.path().filename().string()).if_number();
    std::string command_line;
    if (pid) std::getline(std::ifstream(entry.path() / "cmdline"), command_line, '\xff');
    if (command_line.find(text) != std::string::npos) found.push_back(static_cast<pid_t>(*pid));
  }
  return found;
}

}  // namespace runbench::test
