#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "runbench/plugin/error.hpp"
#include "system/environment.hpp"

namespace runbench::ssh {

/// How hosts are reached.
struct Connection {
  std::string config;
  double timeout = 0;
  const system::Environment& environment;
};

struct Host {
  std::string name;
  std::optional<Error> problem;  ///< Why it cannot be used.
  std::string supervisor;        ///< The path on the host for this build of the supervisor.
  bool has_supervisor = false;
};

/// Reads what the script of `check_hosts` printed on a host.
Host read_answers(const std::string& name, const std::string& output);

/// Asks all the hosts at once whether they have what runbench needs. It changes nothing on them.
std::vector<Host> check_hosts(const std::vector<std::string>& names, const Connection& connection,
                              const std::stop_token& stop);

/// Replaces the first word, ssh or rsync, with its path. Throws if this machine lacks the program.
std::vector<std::string> with_program_path(std::vector<std::string> argv,
                                           const system::Environment& env);

}  // namespace runbench::ssh
