#include "launch/supervisor.hpp"

#include <unistd.h>

#include "runbench/plugin/value.hpp"
#include "system/installation.hpp"

namespace runbench::launch {
namespace {

std::string supervisor_path() { return system::private_directory() / "runbench-supervisor"; }

}  // namespace

std::unique_ptr<system::Process> start_supervised(const Supervised& command,
                                                  const system::Environment& env) {
  std::vector<std::string> argv{supervisor_path(),
                                command.log,
                                command.exit_file,
                                command.cwd,
                                Value(command.timeout).text(),
                                Value(command.grace).text()};
  argv.insert(argv.end(), command.argv.begin(), command.argv.end());
  return std::make_unique<system::Process>(argv, env);
}

void check_supervisor() {
  if (::access(supervisor_path().c_str(), X_OK) != 0) {
    throw Error(formats::file_error("run", supervisor_path()).what(),
                "the installation is incomplete");
  }
}

}  // namespace runbench::launch
