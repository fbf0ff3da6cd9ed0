// Starts supervisors. system/job_exit.hpp describes how runbench talks to them.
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
  /// The supervisor keeps this descriptor open until the job's processes have all exited, even if
  /// runbench dies.
  int held = -1;
};

/// Starts the command under a supervisor. Destroying the result ends all of the command's
/// processes, and waits for them.
std::unique_ptr<Process> start_supervised(const Supervised& command, const Environment& env);

/// Starts an ssh client whose standard error goes to `log`. The result's `wait` returns whether all
/// of that output was written.
std::unique_ptr<Process> start_relayed(std::vector<std::string> client, const std::string& log,
                                       const Environment& env);

/// Runs a tool, and returns all of its output if it fails. The output goes through no file, so it
/// can report a full disk. Like a job, the tool is ended if runbench dies.
std::optional<std::string> output_if_failed(std::vector<std::string> argv, const Environment& env);

/// Waits for the supervisor that has this log. If that supervisor was killed, this ends the job's
/// remaining processes. Returns whether they have all exited.
bool end_orphans(const std::string& log, double grace);

std::string supervisor_path();

/// Throws if one of runbench's own programs is not where the installation should have it.
void check_installed(const std::string& program);

}  // namespace runbench::system
