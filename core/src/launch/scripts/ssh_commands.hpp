// The ssh and rsync commands that a plan's hosts and copies come to.
#pragma once

#include <string>
#include <vector>

#include "runbench/plugin/plan.hpp"

namespace runbench::ssh {

/// `Plan::hosts`, then the other hosts that the plan names, each once.
std::vector<std::string> hosts_of(const Plan& plan);

/// The index of the command before which the hosts are checked and the copies made.
std::size_t hosts_needed_at(const Plan& plan);

/// ssh and its options. It never prompts, and gives up on a host after `silence` seconds.
std::vector<std::string> client(const std::string& config, double silence);
/// The same with a host, and a POSIX script to run there whatever the login shell.
std::vector<std::string> call(const std::string& config, double silence, const std::string& host,
                              const std::string& script);

/// How long a host may stay silent, and the `silence` that a suite has by default.
double silence_for(double grace);
constexpr double kUsualSilence = 60;

/// One path, to or from one host.
struct Transfer {
  std::string host;
  Word path;
  bool is_pull = false;
  std::vector<Word> argv;
};

/// Those that fetch a path to this machine, and then for each host those that give it the copies.
std::vector<Transfer> transfers_of(const Plan& plan, double silence);

/// Puts a program of ours at that absolute path on a host.
Transfer upload(const Plan& plan, double silence, const std::string& program,
                const std::string& host, const std::string& path);

/// The plan with its copies as commands, in their place, for people to read or run.
Plan spelt_out(Plan plan);

}  // namespace runbench::ssh
