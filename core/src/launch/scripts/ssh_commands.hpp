// Builds the ssh and rsync commands for a plan's hosts and copies.
#pragma once

#include <string>
#include <vector>

#include "runbench/plugin/plan.hpp"

namespace runbench::ssh {

/// Returns `Plan::hosts`, then the other hosts that the plan names, each once.
std::vector<std::string> hosts_of(const Plan& plan);

/// Returns the index of the command before which the hosts are checked and the copies made.
std::size_t hosts_needed_at(const Plan& plan);

/// Returns ssh and its options. It never prompts, and gives up after `timeout` seconds of silence.
std::vector<std::string> client(const std::string& config, double timeout);

/// Returns how many seconds a host may stay silent, given the suite's grace period.
double timeout_for(double grace);
constexpr double kDefaultTimeout = 60;

/// The copying of one path to or from one host.
struct Transfer {
  std::string host;
  Word path;
  bool is_pull = false;
  std::vector<Word> argv;
};

/// Returns the transfers from other hosts to this machine, followed by those to each host.
std::vector<Transfer> transfers_of(const Plan& plan, double timeout);

/// Returns the transfer that puts one of runbench's programs at an absolute path on a host.
Transfer upload(const Plan& plan, double timeout, const std::string& program,
                const std::string& host, const std::string& path);

/// Returns the plan with an rsync command for each copy, for people to read or run.
Plan spelt_out(Plan plan);

}  // namespace runbench::ssh
