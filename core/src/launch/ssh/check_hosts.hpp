#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "runbench/plugin/error.hpp"
#include "system/environment.hpp"

namespace runbench::ssh {

/// How hosts are reached.
struct Link {
  std::string config;
  double silence = 0;
  const system::Environment& environment;
};

struct Host {
  std::string name;
  std::optional<Error> problem;  ///< Why it cannot be used.
  std::string supervisor;        ///< Where this build of the supervisor goes there.
  bool has_supervisor = false;
};

/// What a host's output in a check_hosts says of it.
Host read_answers(const std::string& name, const std::string& output);

/// Asks all the hosts at once whether they have what runbench needs. It changes nothing on them.
std::vector<Host> check_hosts(const std::vector<std::string>& names, const Link& link,
                              const std::stop_token& stop);

/// The command with its program, ssh or rsync, as a path. Throws if this machine lacks it.
std::vector<std::string> located(std::vector<std::string> argv, const system::Environment& env);

}  // namespace runbench::ssh
