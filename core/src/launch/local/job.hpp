#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "devices/pool.hpp"
#include "launch/monitors.hpp"
#include "system/bindings.hpp"

namespace runbench::launch {

struct Job {
  const Plan& plan;
  const store::RunDirectory& directory;
  const system::Bindings& bindings;
  const suite::Policy& policy;
  Observer& observer;
  store::RunReader& reader;  ///< It tells whether the trainer is making progress.
  std::stop_token stop;
  int device_lock = -1;  ///< Each supervisor inherits this descriptor from `devices::reserve`.
  ProgressFeed* feed = nullptr;
  std::function<void()> before_trainer;  ///< It may be empty.
  /// On the other nodes of a Slurm job, the directory of the node that counts the steps.
  const store::RunDirectory* first_node = nullptr;
  devices::DeviceNames devices;  ///< Those of this machine that it may use, if they are known.
};

/// Runs a job's commands in order until one fails, and returns whether all succeeded. Each runs
/// under a supervisor, on this machine or on its host. No process of the job is left afterwards.
bool run_job(const Job& job);

/// Returns a TCP port that nothing on this machine is bound to right now.
int free_port();

/// Returns a POSIX script that runs the plan again by hand. It contains no secrets, and gives the
/// job a new directory, so that the stored run is not changed.
std::string command_script(const Plan& planned, const store::RunDirectory& directory,
                           const system::Bindings& bindings);

}  // namespace runbench::launch
