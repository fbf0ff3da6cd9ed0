// The core's side of the contract in system/job_exit.hpp.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "system/process.hpp"

namespace runbench::system {

struct Supervised {
  std::string log;
  std::string exit_file;
  std::string cwd;
  double timeout = 0;  ///< In seconds; 0 for none.
  double grace = 0;
  std::vector<std::string> argv;
  int held = -1;  ///< A descriptor that stays open until the tree has gone, even if runbench dies.
};

/// Destroying the result ends the command's whole tree, and waits for that.
std::unique_ptr<Process> start_supervised(const Supervised& command, const Environment& env);

/// Starts an ssh client whose standard error goes to `log`. The result's `wait` tells whether all
/// of it got there.
std::unique_ptr<Process> start_relayed(std::vector<std::string> client, const std::string& log,
                                       const Environment& env);

/// Runs a tool to its end, and returns all that it printed if it failed. That goes through no file,
/// so it can tell of a full disk. Like a job, the tool ends when runbench does.
std::optional<std::string> complaint_of(std::vector<std::string> argv, const Environment& env);

/// Waits for the supervisor that has this log. If that was killed, it ends what is left of the job.
/// Returns whether nothing is left.
bool end_orphans(const std::string& log, double grace);

std::string supervisor_path();

/// Throws if one of runbench's own programs is not where the installation should have it.
void check_installed(const std::string& program);

}  // namespace runbench::system
